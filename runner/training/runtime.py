"""TensorFlow's threads and XLA's flags, which can be set only before a process's first operation."""

import os

import numpy as np
import tensorflow as tf

from runner.errors import SweepError
from runner.messages import Setup
from runner.training import program_cache

# Each of these two saves about a sixth of the time to compile.
_EXTRA = "--xla_backend_extra_options=xla_cpu_disable_loop_unrolling=1,xla_cpu_disable_tiled_emitter=1"
# Halves the time to compile a Dense model and speeds up its steps, but slows a recurrent one.
_FLAT = f"{_EXTRA},xla_cpu_disable_new_fusion_emitters=1,xla_cpu_small_while_loop_byte_threshold=100000000"
# With AVX-512, XLA's own loops transpose a matrix by gather instructions, which takes four times as long. Large matrix
# products come from a library, which uses AVX-512 all the same.
if "X86_V4" in np.show_config(mode="dicts")["SIMD Extensions"].get("found", ()):
    _FLAT += " --xla_cpu_max_isa=AVX2"

_CONFIGURED: list[Setup] = []


def configure(setup: Setup) -> None:
    if [setup] == _CONFIGURED:
        return
    if _CONFIGURED:
        raise SweepError("it was set up for other data.")
    _CONFIGURED.append(setup)
    parts = f"--xla_cpu_parallel_codegen_split_count={setup.threads}"  # more parts than threads only cost time
    ours = _FLAT if setup.flat else _EXTRA
    os.environ["XLA_FLAGS"] = " ".join(filter(None, [ours, parts, os.environ.get("XLA_FLAGS")]))
    # The user's flags may turn oneDNN on, and a program that calls it crashes the process when XLA stores it.
    cache = "" if "onednn" in os.environ["XLA_FLAGS"] else program_cache.flags(os.environ["XLA_FLAGS"], setup)
    os.environ["TF_XLA_FLAGS"] = " ".join(filter(None, [cache, os.environ.get("TF_XLA_FLAGS")]))
    tf.config.threading.set_intra_op_parallelism_threads(setup.threads)
    tf.config.threading.set_inter_op_parallelism_threads(setup.threads)
    tf.constant(0)  # the first operation takes a tenth of a second, which a worker has while another checks the config
