"""Prints a graph's variables, outputs and gradients. It goes beside a program, on Python 3.7 too."""

import zlib

import numpy as np
from tensorflow.compat import v1  # tf1migrate: ignore-file


def values(name, *shape):
    """The same numbers for one name and shape, on any release."""
    return np.random.RandomState(zlib.crc32(name.encode())).uniform(-0.5, 0.5, shape).astype("float32")


def show(label, result):
    for leaf in v1.nest.flatten(result):
        array = np.asarray(leaf)
        print(label, array.dtype.kind, array.shape, *array.ravel().tolist())


def report(outputs, feed=None, inputs=(), train=None, steps=2):
    """`inputs` get gradients too. With `train`, the variables are shown after that many steps of it."""
    outputs = v1.nest.flatten(outputs)
    variables = sorted(v1.global_variables(), key=lambda variable: variable.op.name)
    floats = [output for output in outputs if output.dtype.is_floating]
    sources = [*(v for v in variables if v in v1.trainable_variables()), *inputs]
    loss = sum(v1.reduce_sum(v1.sin(v1.cast(output, v1.float32))) for output in floats)
    gradients = v1.gradients(loss, sources) if floats and sources else []
    with v1.Session() as session:
        session.run(
            [v1.global_variables_initializer(), v1.local_variables_initializer(), v1.tables_initializer()]
        )
        for variable in variables:
            print(variable.op.name, variable.shape.as_list(), variable.dtype.base_dtype.name)
        for variable in v1.trainable_variables():
            variable.load(values(variable.op.name, *variable.shape.as_list()), session)
        show("output", session.run(outputs, feed))
        show("gradient", session.run([v1.convert_to_tensor(g) for g in gradients if g is not None], feed))
        for _ in range(steps if train is not None else 0):
            session.run(train, feed)
        if train is not None:
            show("trained", session.run(variables))
