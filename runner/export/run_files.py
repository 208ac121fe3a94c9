"""Makes a run's model files from its trained weights."""

from collections.abc import Sequence
from contextlib import nullcontext, suppress

import numpy as np

from runner.arrays import Array
from runner.export import builder_json, keras_files
from runner.export.saved_model import SavedModel
from runner.folds import Fold, Frame
from runner.recipe import Network, functions

NO_H5 = (
    "HDF5 cannot hold this model whole, since it has classes or functions of its own. "
    "Each run has model.weights.h5 and, if Keras can write it, model.keras."
)


class ModelFiles:
    """Writes the files of one network. Folds share it where their scaling is all in the weights."""

    def __init__(self, network: Network, fold: Fold, activation: str, loads: bool = False) -> None:
        """`loads` says that the .h5 file of a network with the same kinds of layers has passed its check."""
        self._template: keras_files.Template | None = None
        sample = fold.x_scaling.undo(fold.train.x[:8]).astype(np.float32)
        # A subclass's `call` may refuse to be wired anew with any exception.
        with suppress(Exception) if any(functions(network)) else nullcontext():
            self._saved = SavedModel(network, fold.frame, activation)
            model = self._saved.model
            if content := keras_files.h5_file(model) if loads else keras_files.whole_h5(model, sample):
                self._template = keras_files.Template(content, model, self._saved.variables)
        if not self._template:
            self._saved = SavedModel(network, fold.frame, activation, whole=True)
            self._builder_json = builder_json.write(network, fold.frame, activation)
        self.model, self.core = self._saved.model, self._saved.core
        self.notes = [] if self._template else [NO_H5]

    @property
    def has_h5(self) -> bool:
        return bool(self._template)

    def serves(self, frame: Frame) -> bool:
        return self.has_h5 and self._saved.serves(frame)

    def files(self, trained: Sequence[Array], frame: Frame) -> dict[str, bytes]:
        values = self._saved.weights(trained, frame)
        if self._template:
            return {"model.h5": self._template.fill(values)}
        for variable, value in zip(self._saved.variables, values, strict=True):
            variable.assign(value)
        return {**keras_files.without_h5(self.model), "builder.json": self._builder_json}
