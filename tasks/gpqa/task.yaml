description: GPQA-style physics, chemistry and biology questions with computed answers (not GPQA)
metric: accuracy
direction: maximize
limits:
  max_eval_seconds: 3600
