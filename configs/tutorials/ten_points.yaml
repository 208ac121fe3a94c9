# Gradient descent on ten points nears the least-squares line: w = 38.401, b = 24.612.
data:
  python: tables.py:ten_points
  target: y
  validation: 0
  scale: false
architectures:
  linear: [Dense(1)]
parameters:
  optimizer: sgd
  learning_rate: 0.01
  epochs: 500
  batch_size: [32, 5]
