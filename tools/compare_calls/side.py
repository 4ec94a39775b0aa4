"""One side of the comparison, on TF 1.15 or TF2. Reads a JSON object of jobs, and prints one of results.

On TF1 a job is a symbol, for which calls that run are searched. On TF2 it is a list of migrated calls.
"""

import contextlib
import gc
import inspect
import itertools
import json
import multiprocessing
import sys

import numpy as np
import tensorflow as tf
from arguments import AT_EVERY_RANK, AT_ONE_RANK, NEEDED_ANYWAY, POOLS, SHAPES, WRITTEN, filled

_TRIES = 18  # for one dtype and rank
_IN_ONE_PROCESS = 24
_PAIR = tf.train.Feature(int64_list={"value": [1, 2]})
_FEATURES = tf.train.Features(feature={"a": _PAIR})
_LISTS = tf.train.FeatureLists(feature_list={"s": tf.train.FeatureList(feature=[_PAIR] * 3)})
EXAMPLE = tf.train.Example(features=_FEATURES).SerializeToString()
SEQUENCE = tf.train.SequenceExample(context=_FEATURES, feature_lists=_LISTS).SerializeToString()


def t(dtype, shape, start=0):
    """Both signs, zero, ties and halves."""
    steps = (np.arange(int(np.prod(shape))) * 5 + 3 * start + 4) % 11 - 3
    values = {"string": steps.astype(str), "bool": steps % 2 == 0, "uint8": steps * 23 % 256}.get(
        dtype, steps
    )
    values = (
        values / 2 if dtype.startswith("float") else values * (1 + 0.5j) if "complex" in dtype else values
    )
    return tf.constant(np.reshape(values, shape).astype(object if dtype == "string" else dtype), dtype)


def sparse(dense):
    indices = tf.where(tf.ones_like(dense, tf.bool))[::3]
    return tf.SparseTensor(indices, tf.gather_nd(dense, indices), tf.shape(dense, out_type=tf.int64))


def f(*shape):
    return t("float32", shape)


def c(*shape):
    return t("complex64", shape)


def u(*shape):
    return t("uint8", shape)


def by_key(parsed):
    return [parsed[key] for key in sorted(parsed)]


def used(operator):
    return [operator.to_dense(), operator.matmul(f(2, 3))]


def plain(value):
    if hasattr(value, "dense_shape"):
        return {"sparse": plain([value.indices, value.values, value.dense_shape])}
    if isinstance(value, (list, tuple)):
        return [plain(item) for item in value]
    if hasattr(value, "to_list"):
        return {"ragged": repr(value.to_list())}
    array = np.asarray(value, object if isinstance(value, bytes) else None)
    if array.dtype.kind in "OS":
        return {"dtype": "string", "shape": array.shape, "values": [repr(item) for item in array.flat]}
    parts = [array.real, array.imag] if array.dtype.kind == "c" else array
    return {"dtype": array.dtype.name, "shape": array.shape, "values": np.ravel(parts).astype(float).tolist()}


def evaluated(code, scope):
    try:
        if tf.executing_eagerly():
            return plain(eval(code, scope))
        with tf.Graph().as_default():
            value = eval(code, scope)
            with tf.Session(config=_unoptimized()) as session:
                return plain(session.run(value))
    except Exception as error:
        return {"error": f"{type(error).__name__}: {error}"[:200]}


def _unoptimized():
    config = tf.ConfigProto(inter_op_parallelism_threads=-1, intra_op_parallelism_threads=1)
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    config.graph_options.optimizer_options.opt_level = -1
    return config


def search(symbol):
    if symbol in WRITTEN:
        result = evaluated(WRITTEN[symbol], globals())
        return {} if "error" in result else {WRITTEN[symbol]: result}
    found = {}

    def runs(arguments, dtype, shape):
        code = f"tf.{symbol}({', '.join(filled(argument, dtype, shape) for argument in arguments)})"
        result = evaluated(code, globals())
        if "error" not in result:
            found[code] = result
        return "error" not in result

    every = inspect.signature(eval(f"tf.{symbol}")).parameters.values()
    parameters = [p for p in every if p.kind is p.POSITIONAL_OR_KEYWORD]
    needed = [at for at, p in enumerate(parameters) if p.default is p.empty or p.name in NEEDED_ANYWAY]
    if parameters and parameters[0].name == "_sentinel":  # it takes only keywords
        tried = itertools.product(["float32", "float64"], SHAPES, ["T", "[1, 0]"])
        for dtype, shape, labels in tried:
            runs(
                [f"labels={filled(labels, dtype, shape)}", f"logits={filled('T', dtype, shape)}"],
                dtype,
                shape,
            )
        return found
    required = parameters[: max(needed, default=0) + 1]
    choices = list(itertools.islice(itertools.product(*(POOLS.get(p.name, ["T"]) for p in required)), _TRIES))
    tried = itertools.product(AT_EVERY_RANK, SHAPES, choices)
    working = [(choice, dtype, shape) for dtype, shape, choice in tried if runs(choice, dtype, shape)]
    if not working:
        tried = itertools.product(["complex64", "uint8"], SHAPES, choices)
        working = [(choice, dtype, shape) for dtype, shape, choice in tried if runs(choice, dtype, shape)]
    for choice, dtype, shape in sorted(working, key=lambda one: abs(len(one[2]) - 2))[:1]:
        for other in AT_ONE_RANK:
            runs(choice, other, shape)
        before = list(choice)
        for parameter in parameters[len(required) :]:
            default = parameter.default
            for value in [repr(not default)] if isinstance(default, bool) else _pool(parameter.name):
                runs([*choice, f"{parameter.name}={value}"], dtype, shape)
                runs([*before, value], dtype, shape)
            before.append(repr(default))
    return found


def _pool(name):
    return ["True"] if name.startswith("keep") else POOLS.get(name, [])


def run_migrated(job):
    scope = dict(globals())
    exec(job["imports"], scope)
    return [evaluated(code, scope) for code in job["calls"]]


def apart(work, jobs):
    """In a process of its own, since a senseless argument can abort TensorFlow. Then each half is tried."""
    names = list(jobs)
    mine, theirs = multiprocessing.Pipe(duplex=False)
    process = multiprocessing.get_context("fork").Process(
        target=lambda: theirs.send({name: work(jobs[name]) for name in names})
    )
    process.start()
    theirs.close()
    with contextlib.suppress(EOFError):
        return mine.recv()
    halves = (names[::2], names[1::2]) if len(names) > 1 else ()
    found = dict.fromkeys(names)
    for half in halves:
        found.update(apart(work, {name: jobs[name] for name in half}))
    return found


if __name__ == "__main__":
    gc.freeze()  # or each child copies and scans all of TensorFlow
    work = search if tf.__version__.startswith("1.") else run_migrated
    jobs, results = list(json.load(sys.stdin).items()), {}
    for start in range(0, len(jobs), _IN_ONE_PROCESS):
        results.update(apart(work, dict(jobs[start : start + _IN_ONE_PROCESS])))
    print(json.dumps(results))
