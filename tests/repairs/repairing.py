"""Run the repairs stage alone, and then its output on TensorFlow."""

from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent

import numpy as np
import tensorflow as tf

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project
from tf1migrate.codemods.repairs.stage import repair
from tf1migrate.core.imports import NUMPY, TF, readable
from tf1migrate.core.options import Options
from tf1migrate.engine.editing import edited

ROOT = Path("/project")
# Three records whose `ids`, `weights` and `words` have lengths 2, 1 and 3.
START = """\
import numpy as np
import tensorflow as tf
from tensorflow.keras.preprocessing.sequence import pad_sequences
SPEC = {'ids': tf.io.VarLenFeature(tf.int64), 'label': tf.io.FixedLenFeature([], tf.int64),
        'weights': tf.io.FixedLenSequenceFeature([], tf.float32, allow_missing=True),
        'words': tf.io.FixedLenSequenceFeature([], tf.string, allow_missing=True)}
records = tf.data.Dataset.from_tensor_slices(RECORDS)
parsed = records.map(lambda record: tf.io.parse_single_example(record, SPEC))
ids = parsed.map(lambda f: tf.sparse.to_dense(f['ids']))
pairs = parsed.map(lambda f: (tf.sparse.to_dense(f['ids']), f['weights']))
named = parsed.map(lambda f: {'words': f['words'], 'label': f['label'], 'weights': f['weights']})
"""


def _record(label, ids):
    example = tf.train.Example()
    features = example.features.feature
    features["label"].int64_list.value.append(label)
    features["ids"].int64_list.value.extend(ids)
    features["weights"].float_list.value.extend(ids)
    features["words"].bytes_list.value.extend(b"w" for _ in ids)
    return example.SerializeToString()


RECORDS = [_record(n, ids) for n, ids in enumerate([[1, 2], [3], [4, 5, 6]])]


@dataclass
class Outcome:
    before: dict
    after: dict
    findings: list

    @property
    def told(self):
        return [(finding.rule, finding.level.label) for finding in self.findings]

    @property
    def text(self):
        return readable(self.after["main.py"])

    @property
    def changed(self):
        return self.before != self.after

    @property
    def elements(self):
        return elements_of(self.after["main.py"])


def _edited(module, edits):
    outcome = edited(module, edits, is_python=True)
    if isinstance(outcome, Exception):
        raise outcome
    return outcome.module.text


def repair_files(files, **options):
    modules = {name: Module(ROOT / name, text) for name, text in files.items()}
    project = Project(ROOT, modules.values(), frozenset(ROOT / name for name in files))
    plans = list(repair(project, Options(**options)))
    after = {
        name: _edited(module, [edit for plan in plans for edit in plan.edits.get(module.path, ())])
        for name, module in modules.items()
    }
    return Outcome(files, after, [finding for plan in plans for finding in plan.findings])


def repaired(code, dialect="tf2", **options):
    """Repair a program that leaves a dataset in `ds`. A second run must change nothing."""
    outcome = repair_files(
        {"main.py": f"# tf1migrate: dialect={dialect}\n{START}{dedent(code)}\n"}, **options
    )
    assert not repair_files(outcome.after, **options).changed
    return outcome


def names_after(source):
    names = {"RECORDS": RECORDS, TF: tf, NUMPY: np, "__name__": "__main__"}
    exec(source, names)
    return names


def elements_of(source):
    def plain(tensor):
        tensor = tf.sparse.to_dense(tensor) if isinstance(tensor, tf.SparseTensor) else tensor
        return tensor.to_list() if isinstance(tensor, tf.RaggedTensor) else np.asarray(tensor).tolist()

    return [tf.nest.map_structure(plain, element) for element in names_after(source)["ds"]]
