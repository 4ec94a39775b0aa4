"""Migrated calls give the results that the originals gave on TensorFlow 1.15, eagerly and in a graph."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from tensorflow import Tensor
from tensorflow.python.ops import control_flow_util

from tests.calls import evaluate
from tests.migrating import migrate_source
from tf1migrate import support

SNIPPETS = evaluate.snippets()
RECORDED = json.loads(Path(__file__).with_name("snippets.json").read_text())
# Each makes the file TF1 code. The second also lets graph mode reach it.
ENDINGS = {
    "eager": "\n\ndef unused():\n    return tf.log\n",
    "graph": "\n\ndef unused():\n    return tf.get_default_graph().get_operations()\n",
}


def assert_same(got, expected):
    if isinstance(expected, dict) and "spread" in expected:
        assert got["spread"] == pytest.approx(expected["spread"], abs=0.03 * expected["spread"][1] + 1e-6)
    elif isinstance(expected, dict):
        assert got.keys() == expected.keys()
        for key in expected:
            assert_same(got[key], expected[key])
    elif isinstance(expected, list):
        assert isinstance(got, list) and len(got) == len(expected)
        for pair in zip(got, expected, strict=True):
            assert_same(*pair)
    else:
        assert type(got) is type(expected)
        assert got == (pytest.approx(expected, rel=1e-5, abs=1e-6) if type(got) is float else expected)


@pytest.mark.parametrize("mode", ENDINGS)
@pytest.mark.parametrize("name", SNIPPETS)
def test_same_result(tmp_path, monkeypatch, name, mode):
    monkeypatch.setitem(sys.modules, "tf1_support", support)
    monkeypatch.setattr(Tensor, "_USE_EQUALITY", mode == "eager")  # as the switch would
    monkeypatch.setattr(control_flow_util, "ENABLE_CONTROL_FLOW_V2", mode == "eager")
    native_modes, code = SNIPPETS[name]
    migrated, _ = migrate_source(tmp_path, code + ENDINGS[mode])
    assert not migrate_source(tmp_path, migrated)[1].files[0].changed
    snippet = migrated.partition("def unused")[0]
    assert ("compat.v1" not in snippet and "slim." not in snippet) == (mode in native_modes), snippet
    if "TF_USE_LEGACY_KERAS" in migrated:
        return  # that takes a process of its own, and none of these rules wrote it
    # The switch would hold for this whole process, so a graph of the snippet's own stands in for it.
    unswitched = migrated.replace("tf.compat.v1.disable_v2_behavior()", "")
    eagerly = mode == "eager" and unswitched == migrated
    assert_same(evaluate.evaluate(unswitched, eagerly), RECORDED[name])


@pytest.mark.skipif("TF1_PYTHON" not in os.environ, reason="needs TensorFlow 1.15")
def test_recorded_results_are_those_of_tf1():
    command = [os.environ["TF1_PYTHON"], evaluate.__file__]
    done = subprocess.run(command, capture_output=True, check=True)
    assert_same(json.loads(done.stdout), RECORDED)
