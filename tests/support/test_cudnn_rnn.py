"""cuDNN needs a GPU. On a CPU, TF 1.15 still tells the saved names, and runs the cells that read them."""

from pathlib import Path

import pytest

from tests.sessions.runner import TOLERANCE, migrate_program
from tests.support.conftest import START
from tf1migrate.verify.printed import compare_printed

LAYERS = """
x = tf.constant(probe.values("x", 4, 2, 5))
h, c = (tf.constant(probe.values(name, 4, 2, 3)) for name in "hc")
lengths = tf.constant([4, 2])
Layer, start = tf.contrib.cudnn_rnn.Cudnn{kind}, (h, c)[: {states}]
with tf.variable_scope("net"):
    one = Layer(2, 3, dropout=0.5)(x, training=False)
    two = Layer(2, 3, direction="bidirectional")(x, initial_state=start, sequence_lengths=lengths)
"""
SAVED = """
for saveable in tf.get_collection(tf.GraphKeys.SAVEABLE_OBJECTS):
    print(*(spec.name for spec in saveable.specs))
"""
CELLS = """
x = tf.constant(probe.values("x", 4, 2, 5))
h, c = (tf.constant(probe.values(name, 4, 2, 3)) for name in "hc")
lengths, rnn = tf.constant([4, 2]), tf.contrib.rnn
cells = lambda: [tf.contrib.cudnn_rnn.CudnnCompatible{kind}Cell(3) for _ in range(2)]
starts = [rnn.LSTMStateTuple(c[i], h[i]) if {states} == 2 else h[i] for i in range(4)]
stacked = lambda ends: [tf.stack(p) for p in list(zip(*ends))[::-1]] if {states} == 2 else tf.stack(ends)
with tf.variable_scope("net/cudnn_{name}"):
    one, ends = tf.nn.dynamic_rnn(rnn.MultiRNNCell(cells()), x, dtype=tf.float32, time_major=True)
with tf.variable_scope("net/cudnn_{name}_1"):
    two, fw, bw = rnn.stack_bidirectional_dynamic_rnn(
        cells(), cells(), x, starts[::2], starts[1::2], sequence_length=lengths, time_major=True
    )
one, two = (one, stacked(ends)), (two, stacked([fw[0], bw[0], fw[1], bw[1]]))
"""
REPORT = "probe.report([one, two], inputs=[x])\n"
PROBE = {"probe.py": Path(__file__).with_name("probe.py").read_text()}


@pytest.mark.parametrize("kind, states", [("LSTM", 2), ("GRU", 1)])
def test_the_layer_has_the_saved_names_and_the_results_of_the_cells(tmp_path, real_tensorflows, kind, states):
    def files(code):
        return PROBE | {"main.py": START + code.format(kind=kind, name=kind.lower(), states=states)}

    saved = real_tensorflows.run_original(tmp_path / "saved", files(LAYERS + SAVED))
    cells = real_tensorflows.run_original(tmp_path / "cells", files(CELLS + REPORT))
    migration = migrate_program(tmp_path, files(LAYERS + REPORT))
    after = real_tensorflows.run_migrated(tmp_path / "migrated")
    assert (saved.error, cells.error, after.error) == (None, None, None)
    assert [word for word in after.output.split() if word.startswith("net/")] == sorted(saved.output.split())
    assert not compare_printed(cells.output, after.output, TOLERANCE)
    assert "REVIEW" in {finding.level.name for finding in migration.leftovers}
