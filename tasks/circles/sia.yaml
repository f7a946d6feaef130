target: packing.py
evaluate: '"$SIA_PYTHON" verify.py'
metric: sum_radii
direction: maximize
goal: >-
  Pack 26 circles into the unit square with the largest sum of radii.
  pack() returns the (x, y, radius) of each.
  Circles may touch, but not overlap or leave the square.
  Use only the standard library, seed any randomness, and finish within 30 seconds.
limits:
  max_iterations: 200
  max_eval_seconds: 60
