"""The store, under a trace and in graph mode, against the scopes and names of real TF 1.15."""

import random
import shutil
from textwrap import dedent

import pytest

from tf1migrate.catalog.support import SOURCES


def random_model(seed):
    """The body of a function that opens scopes and makes variables, written against the module `v`."""
    rng, lines, scopes = random.Random(seed), [], []

    def write(indent, depth):
        for _ in range(rng.randint(1, 4)):
            choice, name = rng.random(), rng.choice("ab")
            if choice < 0.25 or depth > 3:
                lines.append(f"{indent}attempt(lambda: v.get_variable('w{name}', [2]))")
            elif choice < 0.35:
                lines.append(f"{indent}attempt(lambda: v.Variable(1.0, name={rng.choice([None, 'n'])!r}))")
            else:
                reuse = rng.choice(["None", "None", "v.AUTO_REUSE"])
                opening = rng.choice([f"'{name}'", f"None, '{name}'", *scopes[-1:]])
                reuse = "None" if opening.startswith("None") else reuse
                scopes.append(f"s{len(lines)}")
                lines.append(f"{indent}with v.variable_scope({opening}, reuse={reuse}) as {scopes[-1]}:")
                write(indent + "    ", depth + 1)

    write("    ", 0)
    return "\n".join(lines)


NAMES = """
import tensorflow as tf
{imports}
def attempt(make):
    try:
        seen.append(make().name)
    except ValueError:
        seen.append("refused")
{models}
for model in models:
    def build():
        seen[:] = []
        model()
        seen.append([variable.name for variable in v.trainable_variables("a")])
    seen = []
    {run}
    print(seen)
"""
IN_GRAPH = "with tf.Graph().as_default(): build()"
STORE = "from tf1_support import store, variables as v"


def run(tensorflows, folder, program):
    shutil.copytree(SOURCES, folder / "tf1_support")
    (folder / "main.py").write_text(dedent(program))
    done = tensorflows.run_migrated(folder)
    assert done.error is None
    return done.output


@pytest.mark.parametrize("how", ["store.Store().trace(build)", IN_GRAPH])
def test_names_are_those_of_tf1(tmp_path, real_tensorflows, how):
    models = "".join(f"def m{n}():\n{random_model(n)}\n" for n in range(60))
    models += f"models = [{', '.join(f'm{n}' for n in range(60))}]"
    old = NAMES.format(imports="v = tf", models=models, run=IN_GRAPH)
    expected = real_tensorflows.run_original(tmp_path / "old", {"main.py": old}).output
    assert "refused" in expected and "a_1/" in expected
    assert (
        run(real_tensorflows, tmp_path / "new", NAMES.format(imports=STORE, models=models, run=how))
        == expected
    )


def test_an_effect_runs_only_in_the_steps_that_need_it(tmp_path, real_tensorflows):
    program = f"""
        import tensorflow as tf
        {STORE}

        def model(x):
            w = v.get_variable("w", initializer=tf.ones([]) * 2)
            count = v.get_or_create_global_step()
            grow, tick = w.assign_add(x), count.assign_add(1)
            branch = tf.cond(x > 0, lambda: tf.identity(count.assign_add(10)), count.read_value)
            with tf.control_dependencies([tick]):
                counted = tf.identity(x)
            return dict(plain=x * 2, grow=tf.group(grow), counted=counted, branch=branch)

        kept = store.Store()
        for name in ("plain", "grow", "counted", "branch"):
            kept.trace(lambda x: model(x)[name], tf.TensorSpec([]))(tf.constant(3.0))
            print(name, *(variable.numpy() for variable in kept.variables.values()))
        def unseen():
            tf.raw_ops.AssignVariableOp(resource=v.get_variable("w", []).handle, value=0.0)

        try:
            kept.trace(unseen)
        except ValueError as error:
            print("nothing needs it" in str(error))
    """
    expected = "plain 2.0 0\ngrow 5.0 0\ncounted 5.0 1\nbranch 5.0 11\nTrue\n"
    assert run(real_tensorflows, tmp_path, program) == expected
