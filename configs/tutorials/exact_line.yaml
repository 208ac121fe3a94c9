# y = 2x + 3 from a fixed start. One step gives w = 0.998, b = 0.346, and 2000 give w = 2.0007, b = 2.9975.
data:
  python: tables.py:exact_line
  target: y
  validation: 0
  scale: false
architectures:
  linear:
    - Dense(1, kernel_initializer=Constant(0.5), bias_initializer=Constant(0.2))
parameters:
  optimizer: sgd
  learning_rate: 0.01
  epochs: [1, 2000]
  batch_size: full
