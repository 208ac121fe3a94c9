import json
import subprocess
import sys

# Prints how many modules were put off, what every public name stands for, and the gradients that were put off.
SCRIPT = """
import json, sys
if sys.argv[1] == "quick":
    from runner.execution.worker import trainer_class
    trainer_class()
import tensorflow as tf
from tensorflow.python.framework import ops

def listing(value, depth):
    if not depth or type(value) is not type(sys) or not value.__name__.startswith("tensorflow._api"):
        return str(getattr(value, "__name__", type(value)))
    return {name: listing(getattr(value, name), depth - 1) for name in dir(value) if not name.startswith("_")}

early, gradients = len(sys.modules), ops._gradient_registry.list()
names = {name: listing(getattr(tf, name), 2) for name in dir(tf) if not name.startswith("_")}
late = sorted(set(ops._gradient_registry.list()) - set(gradients))
import pandas, tensorflow.compat.v1
print(json.dumps([len(sys.modules) - early, names, late]))
"""


def imported(way):
    return json.loads(subprocess.check_output([sys.executable, "-c", SCRIPT, way]))


def test_the_quick_import_puts_modules_off_and_loses_nothing():
    (put_off, names, late_gradients), (_, usual_names, _) = imported("quick"), imported("usual")

    assert put_off > 500
    assert names == usual_names and "relu" in names["nn"]
    assert late_gradients == []
