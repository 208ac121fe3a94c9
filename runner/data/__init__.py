"""Tables and arrays in, encoded folds out. Importing this loads neither TensorFlow, scikit-learn nor SciPy."""

from runner.data.loading import Dataset, load
from runner.data.prediction import encode
from runner.data.roles import Column

__all__ = ["Column", "Dataset", "encode", "load"]
