"""KerasTuner's grid search in its one process, with the tuned `fit` and without its checkpoint after each epoch."""

import keras_tuner

from peers.training import train
from peers.workload import Workload, write_scores

if __name__ == "__main__":
    workload = Workload.read()
    space = keras_tuner.HyperParameters()
    for name, values in workload.axes().items():
        space.Choice(name, values)

    class Tuner(keras_tuner.GridSearch):
        def run_trial(self, trial):
            return train(workload, ".", trial.hyperparameters.values, tuned=True)

    tuner = Tuner(hyperparameters=space)
    tuner.search()
    write_scores((trial.hyperparameters.values, trial.score) for trial in tuner.oracle.trials.values())
