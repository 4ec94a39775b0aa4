"""Run the snippets. To record them again: $TF1_PYTHON tests/calls/evaluate.py > tests/calls/snippets.json"""

import contextlib
import json
import os
import re
import tempfile
from pathlib import Path

import numpy as np
import tensorflow as tf

v1 = tf.compat.v1


def snippets():
    """{name: (the modes in which it must become native, its code)}"""
    _, *parts = re.split(r"^== (.*)\n", Path(__file__).with_name("snippets.txt").read_text(), flags=re.M)
    found = {}
    for heading, code in zip(parts[::2], parts[1::2]):  # noqa: B905 (TF 1.15 runs on Python 3.7)
        name, _, modes = heading.partition(" | ")
        found[name] = (modes or "eager graph", f"import numpy as np\nimport tensorflow as tf\n\n{code}")
    return found


def gradient(function, value):
    x = tf.constant(value)
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = function(x)
    return [y, tape.gradient(y, x)]


class Spread:
    """The mean and the deviation of an initializer's values, which are compared loosely."""

    def __init__(self, initializer):
        values = initializer([300, 200], dtype=tf.float32)
        self.moments = [tf.reduce_mean(values), tf.math.reduce_std(values)]


def evaluate(code, eagerly):
    """The `result` that the code sets, as plain data."""
    # The tool cannot see through `hide`.
    scope = {"hide": tf.convert_to_tensor, "gradient": gradient, "spread": Spread}
    with contextlib.ExitStack() as stack:
        stack.callback(os.chdir, os.getcwd())
        os.chdir(stack.enter_context(tempfile.TemporaryDirectory()))
        if eagerly:
            exec(code, scope)
            return plain(scope["result"], None)
        stack.enter_context(tf.Graph().as_default())
        exec(code, scope)
        session = stack.enter_context(v1.Session())
        return plain(scope["result"], session)


def plain(value, session):
    if isinstance(value, Spread):
        return {"spread": [float(plain(moment, session)["values"]) for moment in value.moments]}
    if isinstance(value, dict):
        return {key: plain(item, session) for key, item in value.items()}
    if isinstance(value, (tf.SparseTensor, v1.SparseTensorValue)):
        return {"sparse": plain([value.indices, value.values, value.dense_shape], session)}
    if isinstance(value, (list, tuple)):
        return [plain(item, session) for item in value]
    if hasattr(value, "element_spec"):
        return {"elements": plain(list(elements(value, session)), session)}
    if tf.is_tensor(value):
        if session:
            session.run([v1.global_variables_initializer(), v1.tables_initializer()])
        value = np.asarray(session.run(value) if session else value.numpy())
    if isinstance(value, (np.ndarray, np.generic, bytes)):
        array = np.asarray(value, object if isinstance(value, bytes) else None)
        dtype = "string" if array.dtype.kind in "OS" else array.dtype.name
        return {"dtype": dtype, "values": json.loads(json.dumps(array.tolist(), default=bytes.decode))}
    return value


def elements(dataset, session):
    if session is None:
        yield from dataset
        return
    iterator = v1.data.make_initializable_iterator(dataset)
    element = iterator.get_next()
    session.run(iterator.initializer)
    with contextlib.suppress(tf.errors.OutOfRangeError):
        while True:
            yield session.run(element)


if __name__ == "__main__":
    results = {name: evaluate(code, eagerly=False) for name, (_, code) in snippets().items()}
    print("{\n" + ",\n".join(f"{json.dumps(name)}: {json.dumps(results[name])}" for name in results) + "\n}")
