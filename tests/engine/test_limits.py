"""Each input goes through the real command, under a 1 GB memory cap."""

import json
import os
import resource
import subprocess
import sys
from pathlib import Path

import pytest

from tests.toy_rules import contents, save
from tf1migrate.source.limits import MAX_DEPTH, MAX_SOURCE_BYTES

HEAD = "import tensorflow as tf\nx = tf.log(1.0)\n"


def nested(depth):
    return {
        "terms.py": HEAD + "y = " + " + ".join(["tf.log(x)"] * depth) + "\n",
        "branches.py": HEAD + "if x: pass\n" + "elif x: tf.log(x)\n" * depth,
        "calls.py": HEAD + "y = tf.log(x)" + ".f()" * (depth // 2) + "\n",
    }


def capped_rewrite(folder, *flags):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))

    done = subprocess.run(
        [sys.executable, "-m", "tf1migrate", "rewrite", "--jobs", "1", *flags, "."],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])},
        preexec_fn=cap,
        capture_output=True,
        text=True,
    )
    assert done.returncode in (0, 1) and "Traceback" not in done.stderr, done.stderr[-2000:]
    return done.stdout + done.stderr


@pytest.mark.parametrize("depth", [MAX_DEPTH + 10, 40_000])
def test_nesting_past_the_limit_is_refused(tmp_path, depth):
    files = nested(depth) | {"brackets.py": HEAD + "y = " + "(" * depth + ")" * depth + "\n"}
    files["python2.py"] = HEAD + "print " + "[" * depth + "]" * depth + "\n"
    save(tmp_path, files)
    output = capped_rewrite(tmp_path)
    assert contents(tmp_path) == files
    assert all(f"{name}:" in output for name in files)
    assert f"the limit is {MAX_DEPTH} levels" in output


def test_nesting_within_the_limit_is_migrated(tmp_path):
    save(tmp_path, nested(MAX_DEPTH - 10))
    capped_rewrite(tmp_path)
    assert all("tf.log" not in text for text in contents(tmp_path).values())


def test_size_past_the_limit_is_refused_unread(tmp_path):
    cell = {"cell_type": "code", "source": HEAD + "#" * MAX_SOURCE_BYTES}
    save(tmp_path, {"huge.py": HEAD, "huge.ipynb": HEAD, "code.ipynb": json.dumps({"cells": [cell]})})
    for name in ("huge.py", "huge.ipynb"):
        os.truncate(tmp_path / name, 2**31)  # sparse
    assert capped_rewrite(tmp_path).partition("\nPrograms")[0].count("larger than the limit") == 3


def test_the_densest_file_within_the_limit_fits(tmp_path):
    save(tmp_path, {"table.py": HEAD + "y = [" + "1," * (MAX_SOURCE_BYTES // 2 - 100) + "]\n"})
    capped_rewrite(tmp_path)
    assert "tf.math.log" in contents(tmp_path)["table.py"][:100]


SESSION = "with tf.Session() as sess:\n    print(sess.run({}))\n"
FAN_OUT = "".join(f"def f{n}(x):\n    return f{n + 1}(x) + f{n + 1}(x)\n" for n in range(30))
CHAIN = "".join(f"def f{n}(x):\n    return f{n + 1}(x)\n" for n in range(60))


@pytest.mark.parametrize(
    "helpers, reason",
    [
        (FAN_OUT + "def f30(x):\n    return x\n", "too large to follow"),
        (CHAIN + "def f60(x):\n    return x\n", "nested too deeply"),
        ("def f0(x):\n    return f1(x) + f1(x)\ndef f1(x):\n    return f0(x) * f0(x)\n", "recursive"),
    ],
    ids=["fan-out", "depth", "mutual recursion"],
)
def test_a_session_past_the_interpreters_limits_stays_in_graph_mode(tmp_path, helpers, reason):
    save(tmp_path, {"main.py": HEAD + helpers + SESSION.format("f0(x)")})
    output = capped_rewrite(tmp_path, "--ignore", "store")
    assert reason in output and "internal-error" not in output
    assert "tf.compat.v1.Session()" in contents(tmp_path)["main.py"]


def test_a_session_over_an_import_cycle_is_lifted(tmp_path):
    helper = "import tensorflow as tf\nimport {}\ndef f(x):\n    return {}\n"
    files = {
        "a.py": helper.format("b", "b.f(x) + 1"),
        "b.py": helper.format("a", "tf.log(x)"),
        "main.py": "import a\n" + HEAD + SESSION.format("a.f(x)"),
    }
    save(tmp_path, files)
    assert "internal-error" not in capped_rewrite(tmp_path)
    assert "Session" not in contents(tmp_path)["main.py"]


def test_import_cycles_recursion_and_fan_out_end(tmp_path):
    helpers = "".join(f"def f{n}(x):\n    return f{n + 1}(x) + f{n + 1}(x)\n" for n in range(40))
    run = "with tf.Session() as sess:\n    print(sess.run({}(x)))\n"
    files = {
        "a.py": "from b import *\n" + HEAD,
        "b.py": "from a import *\ny = tf.log(x)\n",
        "fan_out.py": HEAD + helpers + "def f40(x):\n    return tf.log(x)\n" + run.format("f0"),
        "recursive.py": HEAD + "def f(x):\n    return tf.log(f(x))\n" + run.format("f"),
    }
    save(tmp_path, files)
    capped_rewrite(tmp_path)
    assert all("tf.log" not in text for text in contents(tmp_path).values())
