# A straight line against a small network: 2 architectures x 3 rates x 3 lengths x 3 seeds = 54 runs.
data:
  path: data/income.csv  # synthetic; relative to this file
  target: Income
  features: [Education]

architectures:  # every one is swept
  linear: [Dense(1)]
  mlp:
    - Dense(1)
    - Dense(10, relu)
    - Dense(1)

parameters:  # a value is fixed, a list is swept
  learning_rate: [1e-3, 1e-2, 1e-1]
  epochs: [100, 500, 5000]

seeds: 3
