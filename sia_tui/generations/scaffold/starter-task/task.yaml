# Every key is optional.
description: Short questions with exact answers
metric: accuracy # a key of results.json
direction: maximize
limits:
  max_eval_seconds: 600
