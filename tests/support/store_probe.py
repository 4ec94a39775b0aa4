"""Builds models on TF 1.15 or over the store, and prints their variables, outputs and gradients.

It goes beside a program, on Python 3.7 too. The program takes its TF1 namespaces from here.
"""

import importlib
import zlib
from types import SimpleNamespace

import numpy as np
import tensorflow as tf

IS_TF1 = tf.__version__.startswith("1.")


def _joined(names):
    modules = [importlib.import_module(f"tf1_support.{name}") for name in names.split()]
    return SimpleNamespace(**{name: getattr(module, name) for module in modules for name in module.__all__})


if IS_TF1:
    v, nn, layers = tf, tf.nn, tf.layers
    rnn, cudnn_rnn, crf = tf.contrib.rnn, tf.contrib.cudnn_rnn, tf.contrib.crf
    legacy_seq2seq, seq2seq = tf.contrib.legacy_seq2seq, tf.contrib.seq2seq
else:
    from tf1_support import store

    v, nn, layers = _joined("variables"), _joined("recurrent"), _joined("layers layer_objects")
    rnn = cudnn_rnn = _joined(
        "rnn_cell cell_wrappers native_rnn native_rnn_block native_rnn_cells native_rnn_lstms "
        "native_rnn_wrappers native_cudnn_rnn"
    )
    crf, legacy_seq2seq = _joined("native_crf"), _joined("native_legacy_seq2seq native_legacy_seq2seq_models")
    seq2seq = _joined(
        "native_seq2seq native_seq2seq_attention native_seq2seq_helpers native_seq2seq_monotonic "
        "native_seq2seq_search native_seq2seq_wrapper seq2seq_beams seq2seq_loss"
    )


def values(name, *shape):
    """The same numbers for one name and shape, on any release."""
    return np.random.RandomState(zlib.crc32(name.encode())).uniform(-0.5, 0.5, shape).astype("float32")


def report(model):
    """`model` takes a batch of 3 sequences of 4 steps, whose shape is known only in its depth of 2."""
    variables, lines = [], []

    def build(x):
        results = tf.nest.flatten(model(x)) + v.get_collection(v.GraphKeys.REGULARIZATION_LOSSES)
        outputs = [
            r.stack() if isinstance(r, tf.TensorArray) else r for r in results if not isinstance(r, str)
        ]
        variables[:] = sorted(v.global_variables(), key=lambda variable: variable.name)
        lines[:] = [r for r in results if isinstance(r, str)] + [w.name for w in v.trainable_variables()]
        loss = sum(tf.reduce_sum(tf.sin(tf.cast(y, tf.float32))) for y in outputs if y.dtype.is_floating)
        gradients = tf.gradients(loss, [*v.trainable_variables(), x])
        return outputs + [tf.convert_to_tensor(g) for g in gradients if g is not None]

    def replacements(first_values):
        for variable, first in zip(variables, first_values):  # noqa: B905
            start = first.flat[0] if first.size > 1 and np.ptp(first) == 0 else "varies"
            print(variable.name, first.shape, first.dtype, start)
            yield variable, values(variable.name, *first.shape).astype(first.dtype)

    print(model.__name__)
    given = 4 * values("x", 3, 4, 2)
    if IS_TF1:
        with tf.Graph().as_default(), tf.Session() as session:
            x = tf.placeholder(tf.float32, [None, None, 2])
            fetches = build(x)
            session.run(tf.global_variables_initializer())
            feed = {w.initializer.inputs[1]: value for w, value in replacements(session.run(variables))}
            session.run(tf.global_variables_initializer(), feed)
            results = session.run(fetches, {x: given})
    else:
        step = store.Store().trace(build, tf.TensorSpec([None, None, 2]))
        for variable, value in replacements(map(np.array, variables)):
            variable.assign(value)
        results = step(tf.constant(given))
    print(*lines, sep="\n")
    for result in map(np.asarray, results):
        print(result.dtype.kind, result.shape, *result.ravel().tolist())
