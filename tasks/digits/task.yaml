description: Train a network to read small drawn digits, on a CPU in seconds (weights focus)
metric: accuracy
direction: maximize
focus: weights
calls_model: false
limits:
  max_eval_seconds: 60
