"""sweeplab: fast hyperparameter sweeps for Keras."""
