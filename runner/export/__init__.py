"""Model files: each takes raw features and answers in the target's own units."""

import os

# Read when TensorFlow is imported. They silence its start.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
