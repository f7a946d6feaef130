description: The best three plies of a position, and a knight's shortest path through 30 squares
metric: accuracy
direction: maximize
limits:
  max_eval_seconds: 3600
