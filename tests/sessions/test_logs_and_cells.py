"""Summaries that the project reads back, and notebook cells that are run again."""

import json

from tests.migrating import migrate_files
from tests.sessions.runner import fault_of, migrate_program

LOGGING = """
import glob
import tensorflow as tf
loss = tf.constant(2.5)
summary = tf.summary.scalar("loss", loss)
writer = tf.summary.FileWriter("logs")
sess = tf.Session()
writer.add_summary(sess.run(summary), 7 / 2)
writer.close()
events = tf.train.summary_iterator(glob.glob("logs/events*")[0])
print([(event.step, value.simple_value) for event in events for value in event.summary.value])
"""
BUILDING = """import numpy as np
import tensorflow as tf
w = tf.Variable(np.random.rand(), dtype=tf.float32)
train = tf.train.AdamOptimizer(0.1).minimize(tf.square(w - 3))
"""
TRAINING = """with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    sess.run(train)
    results.append(float(sess.run(w)))
"""
RUNNER = """
import json
results = []
cells = json.load(open("train.ipynb"))["cells"]
for cell in cells + cells[-1:]:
    exec("".join(cell["source"]))
assert results[0] == results[1], results
"""


def notebook(*codes):
    cells = [{"cell_type": "code", "metadata": {}, "outputs": [], "source": code} for code in codes]
    return json.dumps({"nbformat": 4, "nbformat_minor": 2, "metadata": {}, "cells": cells})


def test_logged_scalars_read_back(tmp_path, tensorflows):
    migration = migrate_program(tmp_path, {"main.py": LOGGING})
    assert "Session" not in migration.text
    assert fault_of(migration, tensorflows) is None, migration.text


def test_a_training_cell_that_is_run_again_starts_afresh(tmp_path, tensorflows):
    migrate_files(tmp_path, {"train.ipynb": notebook(BUILDING, TRAINING), "main.py": RUNNER})
    assert "Session" not in (tmp_path / "train.ipynb").read_text()
    assert tensorflows.run_migrated(tmp_path).error is None


def test_a_cell_whose_session_started_an_iterator_keeps_it(tmp_path):
    reading = "import tensorflow as tf\nitem = tf.data.Dataset.range(5).make_one_shot_iterator().get_next()\n"
    result = migrate_files(tmp_path, {"a.ipynb": notebook(reading, "print(tf.Session().run(item))")})
    assert any("running this cell again" in finding.message for finding in result.findings)
