# Income by education with 33 parameters, on a synthetic table. For the real one: --set data.path=Income1.csv
data:
  path: ../data/income.csv
  target: Income
  features: [Education]
  validation: 0
  scale: false
architectures:
  mlp:
    - Dense(1)
    - Dense(10, relu)
    - Dense(1)
parameters:
  optimizer: adam
  learning_rate: 0.01
  epochs: 5000
seeds: 5
