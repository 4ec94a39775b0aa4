"""What `rewrite` makes of Estimator's names. No TensorFlow runs here."""

import pytest

from tests.migrating import migrate_files
from tf1migrate.catalog import support
from tf1migrate.catalog.symbols import lookup, parameter_kinds
from tf1migrate.core.findings import Level

TF1 = "import tensorflow as tf\ntf.logging.set_verbosity(tf.logging.INFO)\n"


def rewritten(folder, text, **options):
    result = migrate_files(folder, {"main.py": text}, **{"ignore": frozenset(["store"]), **options})
    return (folder / "main.py").read_text(), result.findings


def messages(findings, level):
    return [finding.message for finding in findings if finding.level is level]


@pytest.mark.parametrize(
    "start, name",
    [
        ("import tensorflow as tf", "tf.estimator.Estimator"),
        ("import tensorflow as tf\nest = tf.estimator", "est.Estimator"),
        ("import tensorflow.compat.v1 as tf", "tf.estimator.Estimator"),
        ("from tensorflow import estimator", "estimator.Estimator"),
        ("from tensorflow.compat.v1 import estimator as tf_estimator", "tf_estimator.Estimator"),
        ("from tensorflow.estimator import Estimator", "Estimator"),
        ("from tensorflow.python.estimator.estimator import Estimator", "Estimator"),
        ("from tensorflow.python.estimator import estimator as lib", "lib.Estimator"),
        ("import tensorflow_estimator as tfe", "tfe.estimator.Estimator"),
        ("from tensorflow_estimator import estimator", "estimator.Estimator"),
        ("from tensorflow_estimator.python.estimator.estimator import Estimator", "Estimator"),
    ],
)
def test_every_spelling_gets_the_support_module(tmp_path, start, name):
    text, findings = rewritten(tmp_path, f"{start}\n{name}(print).train(print)\n")
    assert "from tf1_support import estimators\n" in text and "\nestimators.Estimator(print)" in text
    assert text.count("stimator") == 3 and not messages(findings, Level.BLOCKED)
    assert not any(file.changed for file in migrate_files(tmp_path, {}).files)


def test_a_program_gets_graph_mode_and_only_the_modules_that_it_uses(tmp_path):
    text, first = rewritten(tmp_path, TF1 + "tf.estimator.Estimator(print).train(print)\n")
    assert "disable_v2_behavior()" in text and "KERAS" not in text
    written = {path.stem for path in (tmp_path / "tf1_support").iterdir()}
    assert written == {
        "__init__",
        "estimators",
        *(f"estimator_{part}" for part in ("base", "config", "files", "specs")),
    }
    second = migrate_files(tmp_path, {})
    assert not any(file.changed for file in second.files)
    assert {f.rule for f in second.findings if f.level is Level.COMPAT} >= {"estimator", "graph-mode"}


def test_keras_in_a_model_fn_is_keras_2_in_tf2_code_too(tmp_path):
    program = "import tensorflow as tf\ntf.estimator.Estimator(tf.keras.layers.Dense(1), tf.function)\n"
    text, _ = rewritten(tmp_path, program)
    assert "TF_USE_LEGACY_KERAS" in text and "disable_v2_behavior" not in text


def test_tf2_code_does_not_get_the_canned_estimators_of_tf1(tmp_path):
    program = "import tensorflow as tf\ntf.estimator.DNNClassifier([2], [], tf.random.Generator)\n"
    text, findings = rewritten(tmp_path, program)
    assert "tf.estimator.DNNClassifier" in text and "dialect=tf1" in messages(findings, Level.BLOCKED)[0]


@pytest.mark.parametrize("feed, doubts", [("print", 1), ("tf.estimator.inputs.numpy_input_fn({})", 0)])
def test_a_canned_estimator_in_code_of_no_known_release_is_for_review(tmp_path, feed, doubts):
    program = f"import tensorflow as tf\ntf.estimator.DNNClassifier([2], []).train({feed})\n"
    text, findings = rewritten(tmp_path, program)
    assert "canned_estimators.DNNClassifier(" in text and len(messages(findings, Level.REVIEW)) == doubts


def test_hooks_go_to_their_other_home(tmp_path):
    text, findings = rewritten(tmp_path, TF1 + "tf.estimator.LoggingTensorHook({}, 1)\n")
    assert "tf.compat.v1.train.LoggingTensorHook(" in text and not messages(findings, Level.BLOCKED)


@pytest.mark.parametrize(
    "code, count",
    [
        ("tf.estimator.RunConfig(train_distribute=strategy)", 1),
        ("tf.estimator.RunConfig(train_distribute=None)", 0),
        ("tf.contrib.distribute.MirroredStrategy(num_gpus=2)", 1),
    ],
)
def test_a_distribution_strategy_is_for_review(tmp_path, code, count):
    _, findings = rewritten(tmp_path, f"{TF1}{code}\n")
    assert sum("one device" in message for message in messages(findings, Level.REVIEW)) == count


def test_target_2_15_keeps_its_own_estimator(tmp_path):
    program = TF1 + (
        "from tensorflow.python.estimator.run_config import RunConfig\n"
        "tf.contrib.estimator.forward_features(tf.estimator.Estimator(print, config=RunConfig()))\n"
    )
    text, _ = rewritten(tmp_path, program, target="2.15")
    assert "tf.compat.v1.estimator.Estimator(" in text and "tf1_support" not in text


def test_a_test_for_a_supported_name_holds(tmp_path):
    text, _ = rewritten(tmp_path, TF1 + 'a = hasattr(tf.estimator, "BestExporter")\n')
    assert "a = True\n" in text


def test_a_blocked_name_in_a_branch_leaves_the_imports_sound(tmp_path):
    program = TF1 + (
        "from tensorflow.contrib import tpu\n"
        "model = tpu.keras_to_tpu_model(1) if input() else tpu.TPUEstimator(print, use_tpu=False)\n"
    )
    text, findings = rewritten(tmp_path, program)
    assert "from tensorflow.contrib" not in text and "tpu_estimators.TPUEstimator(" in text
    assert len(messages(findings, Level.BLOCKED)) == 1


def test_private_helpers(tmp_path):
    program = "from tensorflow.python.estimator.util import fn_args\nprint(fn_args(print))\n"
    assert "print(estimator_specs.fn_args(print))" in rewritten(tmp_path, program)[0]


@pytest.mark.parametrize("name", ["estimator_specs", "estimator_config", "estimator_training"])
def test_the_parts_without_a_graph_are_native(name):
    assert support.modules()[name].is_native


def test_positional_parameters_are_in_the_order_of_tf1():
    compared = 0
    for module in (module for module in support.modules().values() if module.is_estimator):
        names = {f"{home}.{n}": n for home in module.table.get("namespaces", ()) for n in module.public_names}
        for old, member in {**names, **module.table.get("names", {})}.items():
            symbol, ours = lookup(old), module.parameters(member)
            if symbol and symbol.parameters and ours:
                positional = parameter_kinds(ours)[0]
                assert positional == symbol.parameters[: len(positional)], old
                compared += 1
    assert compared > 30
