"""The saver on its own. tests/sessions/test_resuming.py compares it with TensorFlow 1.15."""

from textwrap import dedent

import pytest

from tests.sessions.runner import TensorFlows
from tf1migrate.catalog.support import SOURCES

START = """
import glob, os
import numpy as np
import pytest
import tensorflow as tf
from checkpoints import Saver, autosave, save_if_due
w, step = tf.Variable([1.0, 2.0]), tf.Variable(0, dtype=tf.int64)
def saved(folder): return sorted(os.path.basename(p)[:-6] for p in glob.glob(folder + "/*.index"))
"""
CHECKS = {
    "each saver deletes only its own": """
        last, best = Saver({"w": w}, max_to_keep=2), Saver({"w": w}, max_to_keep=1)
        best.save("ck/best", 0)
        for n in range(4):
            last.save("ck/m", n)
        assert saved("ck") == ["best-0", "m-2", "m-3"]
        assert tf.train.get_checkpoint_state("ck").all_model_checkpoint_paths == ["ck/m-2", "ck/m-3"]
    """,
    "odd and absolute paths are listed": """
        for path in 'a"b ü', os.path.abspath("ck/m"):
            Saver({"w": w}, max_to_keep=None).save(path)
            latest = tf.train.latest_checkpoint(os.path.dirname(path) or ".")
            assert os.path.abspath(latest) == os.path.abspath(path)
    """,
    "a failed restore changes nothing": """
        path = Saver({"w": w}).save("m")
        w.assign([5.0, 6.0])
        for variables, error in [
            ({"w": w, "other": step}, tf.errors.NotFoundError),
            ({"w": tf.Variable([1.0])}, tf.errors.InvalidArgumentError),
            ({"w": tf.Variable([1, 2])}, tf.errors.InvalidArgumentError),
        ]:
            pytest.raises(error, Saver(variables).restore, path)
        for missing in None, "nowhere":
            pytest.raises(ValueError, Saver({"w": w}).restore, missing)
        assert w.numpy().tolist() == [5, 6]
    """,
    "variables that are made later": """
        saver = Saver(lambda: {"step": step})
        assert saver.restored_value("w") is None
        saver.restore(Saver({"w": w, "step": step}).save("m"))
        assert tf.train.load_variable(saver.save("again"), "w").tolist() == [1, 2]
        assert saver.restored_value("w").tolist() == [1, 2]
        pytest.raises(tf.errors.NotFoundError, saver.restored_value, "other")
    """,
    "timed saves": """
        with pytest.raises(KeyError), autosave({"s": step}, "a/b", step, None, every_steps=2):
            for _ in range(5):
                step.assign_add(1)
                save_if_due()
            raise KeyError
        assert saved("a/b") == ["model.ckpt-0", "model.ckpt-2", "model.ckpt-4"]
        with autosave({"s": step}, "a/b", step):
            step.assign_add(3)
            iter(tf.data.Dataset.range(0)).get_next()
        assert tf.train.latest_checkpoint("a/b") == "a/b/model.ckpt-7"
    """,
}


@pytest.fixture(scope="module")
def tensorflows():
    with TensorFlows() as servers:
        yield servers


@pytest.mark.parametrize("name", CHECKS)
def test_the_saver(name, tmp_path, tensorflows):
    (tmp_path / "checkpoints.py").write_text((SOURCES / "checkpoints.py").read_text())
    (tmp_path / "main.py").write_text(START + dedent(CHECKS[name]), encoding="utf-8")
    assert tensorflows.run_migrated(tmp_path).error is None
