# Your own Keras models on your own arrays: count the cycles of a wave.
data:
  python: tables.py:waves
architectures:
  conv: {python: models.py:convolutional}
  lstm: {python: models.py:recurrent}
parameters:
  units: 16
  learning_rate: [3e-3, 1e-2]
  epochs: 40
