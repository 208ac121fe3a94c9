import json
import subprocess
import sys

import tensorflow as tf

# What every public name stands for, two namespaces deep.
LISTING = """
def listing(module, depth=2):
    found = {name: getattr(module, name) for name in dir(module) if not name.startswith("_")}
    return {
        name: listing(value, depth - 1)
        if depth and type(value) is type(sys) and value.__name__.startswith("tensorflow._api")
        else str(getattr(value, "__name__", type(value)))
        for name, value in found.items()
    }
"""
SCRIPT = f"""
import json, sys
from runner.execution.worker import trainer_class
trainer_class()
import tensorflow as tf
from tensorflow.python.framework import ops
{LISTING}
early, gradients = len(sys.modules), ops._gradient_registry.list()
names = listing(tf)
late = sorted(set(ops._gradient_registry.list()) - set(gradients))
import pandas, tensorflow.compat.v1
print(json.dumps([len(sys.modules) - early, names, late]))
"""


def test_the_quick_import_puts_modules_off_and_loses_nothing():
    put_off, names, late_gradients = json.loads(subprocess.check_output([sys.executable, "-c", SCRIPT]))
    exec(LISTING, scope := {"sys": sys})

    assert put_off > 500
    assert names == scope["listing"](tf)
    assert late_gradients == []
