# One row at a time, in order, from a random start: w = 1.9883, b = 1.0376.
data:
  python: tables.py:noisy_line
  target: y
  validation: 0
  scale: false
architectures:
  linear: [Dense(1)]
parameters:
  optimizer: sgd
  learning_rate: 0.01
  epochs: 10
  batch_size: 1
  shuffle: false
