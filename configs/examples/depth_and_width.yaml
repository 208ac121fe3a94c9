# A Bayesian search of depth, width and learning rate, which stops the weaker trials early.
data:
  python: tables.py:friedman
  target: y
architectures:
  mlp:
    - Dense($width, gelu) * $depth
    - Dense(1)
parameters:
  depth: {min: 1, max: 3}
  width: [16, 64]
  learning_rate: {min: 1e-4, max: 1e-1, distribution: log_uniform_values}
  epochs: 180
keep: best
method: bayes
trials: 24
prune: true
