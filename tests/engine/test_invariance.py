"""How a program is written down must not change how it is migrated."""

import ast
import codecs
import random
import re
import shutil
import sysconfig
import tokenize
from pathlib import Path

import pytest

from tests.sessions.runner import TensorFlows
from tests.toy_rules import save
from tf1migrate.analysis.module import Module
from tf1migrate.core.options import Options
from tf1migrate.cst.fragments import SourceText
from tf1migrate.engine import run, workspace
from tf1migrate.source.tokens import logical_lines

SAMPLES = sorted((Path(__file__).parents[2] / "sample_projects").glob("*/original"))

NATIVE = """\
import numpy as np
import tensorflow as tf
from absl import app, flags, logging

FLAGS = flags.FLAGS


def parse(record):
    found = tf.io.parse_single_example(record, {"ids": tf.io.VarLenFeature(tf.int64)})
    return tf.sparse.to_dense(found["ids"])


@tf.function
def step(x, weights):
    with tf.GradientTape() as tape:
        y = tf.nn.dropout(tf.where(x > 0, x, 0.0) * weights, 0.1)
        loss = tf.reduce_mean(tf.image.resize(y[None, ..., None], [4, 4]), keepdims=True)
    weights.assign_sub(tape.gradient(loss, weights))
    return tf.argmax(y, 1)


def main(argv):
    weights = tf.Variable(np.ones(1, np.float32))
    for batch in tf.data.TFRecordDataset(argv[1:]).map(parse).shuffle(8).padded_batch(2):
        logging.info("%s", step(tf.cast(batch, tf.float32), weights).numpy())


if __name__ == "__main__":
    app.run(main)
"""


def at_tokens(text, addition):
    """Put `addition(token, brackets open)` after each token."""
    lines, places = text.split("\n"), []
    for tokens in logical_lines(text):
        depth = 0
        for token in tokens:
            if token.type == tokenize.OP:
                depth += (token.string in "([{") - (token.string in ")]}")
            places.append(
                (token.start if token.type == tokenize.NEWLINE else token.end, addition(token, depth))
            )
    for (line, column), added in reversed(places):
        if added:
            lines[line - 1] = lines[line - 1][:column] + added + lines[line - 1][column:]
    return "\n".join(lines)


def with_comments(text, rng):
    remark = "  # tf.Session() 模型 'it\"s"
    return at_tokens(text, lambda t, _: remark * (t.type == tokenize.NEWLINE and rng.random() < 0.5))


# What a rule might look for, were it to search the text.
TRIGGERS = (
    "tf.test.TestCase unittest partitioner arg_scope float64 keras.Model TensorArray boolean_mask FLAGS "
    "tf.set_random_seed(1) tf.enable_eager_execution() logging.basicConfig() Estimator( table.init repeat "
    "def make_one_shot_iterator(): TF_USE_LEGACY_KERAS tf.compat.v1.disable_v2_behavior() __main__ DEFINE_"
)
QUOTED = (
    "import tensorflow as tf\nwith tf.Session() as sess:\n    sess.run(x)  # tf1migrate: dialect=tf2\n"
    "\ue000 \ue001 \uf8ff \U000f0000"
)


def with_long_comments(text, rng):
    return text + "# This line says nothing, and there are many of it. Tensorflow, tensorflow.\n" * 5000


def with_trigger_words(text, rng):
    return f"# {TRIGGERS}\n\n{text}# {TRIGGERS}\n"


def with_quoted_code(text, rng):
    """In a string at the start of each function, and with characters of the private-use areas."""
    if not text.strip():
        return text
    lines = text.split("\n")
    functions = (node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.FunctionDef))
    for first in sorted((f.body[0] for f in functions), key=lambda statement: -statement.lineno):
        if not ast.get_docstring(ast.Module([first], [])) and not getattr(first, "decorator_list", ()):
            lines.insert(first.lineno - 1, " " * first.col_offset + f'"""{QUOTED}\n{TRIGGERS}"""')
    return "\n".join(lines) + f'"""{QUOTED}\n{TRIGGERS}"""\n'


def with_breaks(text, rng):
    def addition(token, depth):
        return rng.choice(["", " ", "\n", "  # é\n   "]) if depth and token.string in ("(", ",") else ""

    return at_tokens(text, addition)


def with_tabs(text, rng):
    lines, unit = text.split("\n"), SourceText(text, Module(Path(), text).tree).indent_unit
    for first, *_ in logical_lines(text):
        line = first.start[0] - 1
        lines[line] = lines[line][: first.start[1]].replace(unit, "\t") + lines[line][first.start[1] :]
    return re.sub(r"\n\n\n", "\n\f\n", "\n".join(lines))


def with_joined_lines(text, rng):
    """Semicolons and one-line bodies, wherever joining two lines leaves the tree as it was."""
    lines, tree = text.split("\n"), ast.dump(ast.parse(text))
    for index in sorted(rng.sample(range(len(lines) - 1), len(lines) // 4), reverse=True):
        joint = " " if lines[index].endswith(":") else "; "
        joined = [*lines[:index], lines[index] + joint + lines[index + 1].lstrip(), *lines[index + 2 :]]
        try:
            lines = joined if ast.dump(ast.parse("\n".join(joined))) == tree else lines
        except SyntaxError:
            continue
    return "\n".join(lines)


def with_other_names(text, rng):
    """Another alias for TensorFlow, and other names for the local variables."""
    tree = ast.parse(text)
    parameters = {node.arg for node in ast.walk(tree) if isinstance(node, ast.arg)}
    for function in (node for node in tree.body if isinstance(node, ast.FunctionDef)):
        names = [node for node in ast.walk(function) if isinstance(node, ast.Name)]
        shared = {name for node in ast.walk(function) for name in getattr(node, "names", ())}
        local = {name.id for name in names if isinstance(name.ctx, ast.Store)} - parameters - shared
        renamed = {name: f"v{rng.getrandbits(32):x}" for name in sorted(local)}
        for name in names:
            name.id = renamed.get(name.id, name.id)
    for node in ast.walk(tree):
        for field in ("id", "asname"):
            if getattr(node, field, None) == "tf":
                setattr(node, field, "flow")
    return ast.unparse(tree) + "\n"


def with_from_imports(text, rng):
    """Half of what is used from `tf` gets an import and a name of its own."""
    for name in sorted(set(re.findall(r"\btf\.(\w+)", text))):
        if rng.random() < 0.5:
            text = re.sub(rf"\btf\.{name}\b", f"the_{name}", text)
            imported = f"from tensorflow import {name} as the_{name}"
            text = re.sub(r"(?m)^import tensorflow as tf$", rf"\g<0>\n{imported}", text)
    return text


def as_saved_on_windows(text, rng):
    mixed = re.sub("\n", lambda _: rng.choice(["\r\n", "\r\n", "\n"]), text.rstrip())
    return codecs.BOM_UTF8 + mixed.encode()


def in_gbk(text, rng):
    return f"# coding: gbk\n# 模型\n{text}".encode("gbk")


VARIATIONS = [
    with_comments,
    with_long_comments,
    with_trigger_words,
    with_quoted_code,
    with_breaks,
    with_tabs,
    with_joined_lines,
    with_other_names,
    as_saved_on_windows,
    in_gbk,
]


def is_filler(statement):
    quoted = getattr(getattr(statement, "value", None), "value", None)
    return isinstance(statement, ast.Pass) or quoted == f"{QUOTED}\n{TRIGGERS}"


def plain(source):
    """Without layout, comments, the quoted code if it is intact, or a `pass` beside other statements."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(getattr(node, "body", None), list):
            node.body = [statement for statement in node.body if not is_filler(statement)] or node.body
    return ast.unparse(tree)


def meaning(source):
    """The syntax tree with variables numbered by first use. Programs that agree in this print the same."""
    tree = ast.parse(plain(source))
    for scope in tree.body:
        numbers = {}
        for node in ast.walk(scope):
            # A lifted variable gives its name to an attribute of `self`, or to an inner function.
            is_own = isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "self"
            is_inner = (
                isinstance(node, ast.FunctionDef) and isinstance(scope, ast.FunctionDef) and node is not scope
            )
            for field in ("id", "arg", "asname", *["attr"] * is_own, *["name"] * is_inner):
                if getattr(node, field, None) and not isinstance(node, ast.keyword):
                    setattr(node, field, f"v{numbers.setdefault(getattr(node, field), len(numbers))}")
    return ast.unparse(tree)


def migration(folder, view):
    files = run.migrate([folder], Options()).files
    return {file.path.name: (file.verdict, view(file.after)) for file in files if file.path.suffix == ".py"}


@pytest.mark.parametrize("vary", VARIATIONS)
@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.parent.name)
def test_the_same_verdict_and_the_same_program(tmp_path, sample, vary):
    folder = shutil.copytree(sample, tmp_path / "project")
    view = meaning if vary is with_other_names else plain
    expected = migration(folder, view)
    rng = random.Random(sample.parent.name)
    save(folder, {path: vary(path.read_text(), rng) for path in sorted(folder.rglob("*.py"))})
    assert migration(folder, view) == expected


@pytest.fixture(scope="module")
def tensorflows():
    with TensorFlows() as servers:
        yield servers


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.parent.name)
def test_with_all_of_it_changed_at_once_it_prints_what_tf1_did(tmp_path, sample, tensorflows):
    folder = shutil.copytree(sample, tmp_path / "project")
    expected = migration(folder, lambda source: None)
    rng = random.Random(sample.parent.name)
    layouts = [with_joined_lines, with_tabs, with_comments, with_breaks, as_saved_on_windows]
    for path in sorted(folder.rglob("*.py")):
        text = path.read_text()
        for vary in [with_from_imports, with_other_names, *layouts]:
            text = vary(text, rng)
        path.write_bytes(text)
    assert migration(folder, lambda source: None) == expected
    run.write(run.migrate([folder], Options()))
    finished = tensorflows.run_migrated(folder)
    assert (finished.error, finished.output) == (None, (sample.parent / "output.txt").read_text())


@pytest.mark.parametrize("vary", [*VARIATIONS, with_from_imports])
def test_native_code_comes_out_byte_for_byte(tmp_path, vary):
    save(tmp_path, {"main.py": vary(NATIVE, random.Random(1))})
    (file,) = run.migrate([tmp_path], Options()).files
    assert (file.after, file.findings) == (file.before, [])


def test_the_standard_library_comes_out_byte_for_byte(tmp_path):
    modules = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    # Imported by a TensorFlow program, so that the rules do look at them.
    chosen = {
        path.name: path.read_bytes() for path in random.Random(1).sample(modules, 40) if "-" not in path.stem
    }
    imports = "".join(f"import {name.removesuffix('.py')}\n" for name in chosen)
    save(tmp_path, chosen | {"main.py": imports + "import tensorflow as tf\ntf.log(1.0)\n"})
    files = run.migrate([tmp_path], Options()).files
    assert [file.path.name for file in files if file.changed or file.findings] == ["main.py"]


def test_the_number_of_jobs_changes_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(workspace, "_FILES_PER_PROCESS", 2)
    for sample in SAMPLES:
        shutil.copytree(sample, tmp_path / sample.parent.name)
    save(tmp_path, {"old.py": "import tensorflow as tf\nprint tf.log(1 / 2)\n"})
    one, three = (run.migrate([tmp_path], Options(jobs=jobs, todo=True)) for jobs in (1, 3))
    assert sum(file.changed for file in one.files) > len(SAMPLES)
    assert one == three
