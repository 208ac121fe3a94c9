# Three classes with text labels, an extra metric, and a callback.
data:
  python: tables.py:spirals
  target: colour
  test: 0.2
architectures:  # $outputs is 3 here, and $head is softmax
  linear: [Dense($outputs, $head)]
  mlp:
    - Dense(32, relu) * 2
    - Dense($outputs, $head)
parameters:
  learning_rate: [3e-3, 3e-2]
  epochs: 80
keep: best
metrics: [SparseTopKCategoricalAccuracy(k=2, name=top_two)]
callbacks:
  - ReduceLROnPlateau(factor=0.5, patience=10)
