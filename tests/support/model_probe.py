"""Builds each function of `models.py` on TF 1.15 or over the store, and prints all that it gives and changes.

A model takes images, and returns tensors and strings. What it puts in the collection "steps" is run twice,
after the update ops. A file `in_graph` asks for graph mode on TF2. This runs on Python 3.7 too.
"""

import re
import zlib
from pathlib import Path

import models
import numpy as np
import tensorflow as tf
from tensorflow.compat import v1

IS_TF1 = tf.__version__.startswith("1.")
IN_GRAPH = IS_TF1 or Path("in_graph").exists()
if IN_GRAPH:
    v1.disable_v2_behavior()
    get_collection = v1.get_collection
else:
    from tf1_support import store
    from tf1_support.variables import get_collection

SHAPE = [None, 5, 6, 4]
KEYS = ("trainable_variables", "model_variables", "moving_average_variables", "mine")


def values(name, shape):
    """The same numbers for one name and shape, on any release."""
    low = 0.5 if "variance" in name else -0.5
    return np.random.RandomState(zlib.crc32(name.encode())).uniform(low, low + 1, shape)


def show(label, result):
    """Large arrays are folded, to keep the output short."""
    array = np.asarray(result)
    flat = array.ravel().astype(float)
    numbers = flat if flat.size < 8 else [flat.dot(values(str(n), flat.shape)) for n in range(3)]
    print(label, array.dtype.kind, array.shape, *numbers)


class Probe:
    def __init__(self, model):
        self.model = model

    def build(self, x):
        results = tf.nest.flatten(self.model(x))
        outputs = [r for r in results if not isinstance(r, str)] + get_collection("regularization_losses")
        self.variables = sorted(get_collection("variables"), key=lambda variable: variable.name)
        self.trainable = get_collection("trainable_variables")
        self.lines = [r for r in results if isinstance(r, str)]
        self.lines += [[variable.name for variable in get_collection(key)] for key in KEYS]
        self.lines += [[output.shape.as_list()[1:] for output in outputs if output.shape.rank]]
        self.lines += [len(get_collection("update_ops")), len(get_collection("summaries"))]
        floats = [tf.reduce_sum(tf.sin(tf.cast(y, tf.float32))) for y in outputs if y.dtype.is_floating]
        gradients = (
            tf.gradients(floats, [*self.trainable, x]) if floats and not get_collection("steps") else []
        )
        outputs = [tf.convert_to_tensor(y) for y in outputs + gradients if y is not None]
        with tf.control_dependencies(get_collection("update_ops") + get_collection("steps")):
            return outputs, tf.identity(x)

    def report(self, read, write, outputs, step):
        print(*self.lines, sep="\n")
        for variable in self.variables:
            first = read(variable)
            is_even = first.size > 1 and np.ptp(first) == 0
            print(variable.name, first.shape, first.dtype, first.flat[0] if is_even else "")
            is_drawn = re.search(r"/(kernel|moving_\w+):", variable.name)
            if is_drawn or variable.name in [v.name for v in self.trainable]:
                write(variable, values(variable.name, first.shape).astype(first.dtype))
            elif "ExponentialMovingAverage" in variable.name:
                write(variable, np.zeros_like(first))
        batches = [4 * values(f"x{n}", [3, *SHAPE[1:]]).astype("float32") for n in range(3)]
        for batch in batches[1:]:
            step(batch)
        for number, result in enumerate(outputs(batches[0])):
            show(f"{self.model.__name__} {number}", result)
        for variable in self.variables:
            show(variable.name, read(variable))

    def in_graph(self):
        with tf.Graph().as_default(), v1.Session() as session:
            v1.get_variable_scope().set_use_resource(True)
            x = v1.placeholder(tf.float32, SHAPE)
            outputs, step = self.build(x)
            session.run([v1.global_variables_initializer(), v1.local_variables_initializer()])
            self.report(
                session.run,
                lambda variable, value: variable.load(value),
                lambda batch: session.run(outputs, {x: batch}),
                lambda batch: session.run(step, {x: batch}),
            )

    def over_store(self):
        kept = store.Store()
        outputs, step = (kept.trace(lambda x, n=n: self.build(x)[n], tf.TensorSpec(SHAPE)) for n in (0, 1))
        self.report(
            lambda variable: np.asarray(variable.numpy()),
            lambda variable, value: variable.assign(value),
            lambda batch: outputs(tf.constant(batch)),
            lambda batch: step(tf.constant(batch)),
        )


for name, model in vars(models).items():
    if name.startswith("model_") and callable(model):
        print(name)
        Probe(model).in_graph() if IN_GRAPH else Probe(model).over_store()
