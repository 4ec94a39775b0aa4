"""How the time grows when one dimension of the input is ten times as large."""

from __future__ import annotations

import gc
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import mean

from measure import judge

import tf1migrate

_PIPELINE = (Path(__file__).parent / "programs" / "small" / "pipeline.py").read_text()
_PARSER = """
def parse_{n}(record):
    features = tf.parse_single_example(record, {{"x": tf.FixedLenFeature([4], tf.float32)}})
    return tf.reduce_sum(tf.log(features["x"] + {n}), keep_dims=True)
"""
_GRAPH = """
x = tf.placeholder(tf.float32, [None])
total = tf.Variable(0.0)
add = tf.assign_add(total, tf.reduce_sum({value}))
{more}
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    sess.run(add, feed_dict={{x: [1.0, 2.0]}})
"""
_IMPORT = "import tensorflow as tf\n"


def many_files(count: int) -> dict[str, str]:
    return {f"job_{n}.py": _PIPELINE for n in range(count)}


def long_file(functions: int) -> dict[str, str]:
    return {"main.py": _IMPORT + "".join(_PARSER.format(n=n) for n in range(functions))}


def many_runs(count: int) -> dict[str, str]:
    graph = _GRAPH.format(value="x", more="".join(f"y{n} = x * {n} + total\n" for n in range(count)))
    runs = "".join(f"    print(sess.run(y{n}, feed_dict={{x: [{n}.0]}}))\n" for n in range(count))
    return {"main.py": _IMPORT + graph + runs}


def deep_calls(depth: int) -> dict[str, str]:
    helpers = ["def layer_0(x):\n    return tf.square(x)\n"]
    helpers += [f"def layer_{n}(x):\n    return tf.tanh(layer_{n - 1}(x)) + {n}\n" for n in range(1, depth)]
    return {"main.py": _IMPORT + "".join(helpers) + _GRAPH.format(value=f"layer_{depth - 1}(x)", more="")}


SHAPES: dict[str, tuple[Callable[[int], dict[str, str]], int]] = {
    "files": (many_files, 10),
    "functions in a file": (long_file, 200),
    "runs in a program": (many_runs, 30),
    "nested calls": (deep_calls, 3),
}


def compare(repeats: int) -> list[bool]:
    """Timed inside this process, since start-up would hide the growth."""
    print("\nCPU seconds, without start-up")
    met = []
    for name, (make, size) in SHAPES.items():
        _seconds(make(size))  # loads the rules
        # By turns and for equally long, or only the short runs would catch the machine's quiet moments.
        seconds: dict[int, list[float]] = {size: [], 10 * size: []}
        for n in ([size] * 5 + [10 * size] + [size] * 5) * repeats:
            seconds[n].append(_seconds(make(n)))
        small, large = map(mean, seconds.values())
        figure = f"{size} and {10 * size} {name}: {small:.3f} and {large:.3f}, {large / small:.1f} times"
        met.append(judge(figure, large / small <= 12, "at most 12"))
    return met


def _seconds(files: dict[str, str]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        for name, text in files.items():
            Path(folder, name).write_text(text)
        gc.collect()  # or a small run pays for what a large one has left
        start = time.process_time()
        migration = tf1migrate.migrate(folder, jobs=1)
        seconds = time.process_time() - start
    if left := [finding for finding in migration.findings if finding.level not in ("migrated", "repaired")]:
        raise SystemExit(f"giving up is quick, and does not count: {left[0]}")
    return seconds
