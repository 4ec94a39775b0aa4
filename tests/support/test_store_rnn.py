"""Recurrent models over the store, against TF 1.15. One pair of processes checks many."""

import ast
import shutil
from pathlib import Path
from textwrap import dedent

import pytest

from tests.migrating import migrate_files
from tests.sessions.runner import TOLERANCE, migrate_program
from tf1migrate.catalog import native_copies, support
from tf1migrate.verify.printed import compare_printed

PROBE = Path(__file__).with_name("store_probe.py").read_text()
START = """
import numpy as np
import tensorflow as tf
from store_probe import crf, cudnn_rnn, layers, legacy_seq2seq, nn, report, rnn, seq2seq, v, values

lengths = np.array([3, 0, 2], "int32")

def steps(x):
    return tf.unstack(x[:, :2], 2, 1)

def shapes(result):
    return [str(leaf.shape.as_list()) for leaf in tf.nest.flatten(result)]
"""


def run_over_store(tensorflows, folder, program):
    (folder / "tf1_support").mkdir(parents=True)
    for name, module in support.modules().items():
        (folder / f"tf1_support/{name}.py").write_text(module.source)
    (folder / "store_probe.py").write_text(PROBE)
    (folder / "main.py").write_text(START + dedent(program))
    done = tensorflows.run_migrated(folder)
    assert done.error is None, done.error
    return done.output


@pytest.fixture
def same_over_store(tmp_path, real_tensorflows):
    def check(program):
        files = {"main.py": START + dedent(program), "store_probe.py": PROBE}
        before = real_tensorflows.run_original(tmp_path / "old", files)
        assert before.error is None, before.error
        after = run_over_store(real_tensorflows, tmp_path / "new", program)
        assert compare_printed(before.output, after, TOLERANCE) is None

    return check


def test_cells(same_over_store):
    same_over_store("""
        @report
        def cells(x):
            found = []
            for number, cell in enumerate([
                rnn.BasicRNNCell(3, "relu"),
                rnn.GRUCell(3),
                rnn.GRUCell(3, "hard_sigmoid", None, tf.ones_initializer(), tf.zeros_initializer(), "g"),
                rnn.BasicLSTMCell(3, 0.5, state_is_tuple=False),
                rnn.BasicLSTMCell(3, trainable=False),
                rnn.LSTMCell(3, True, 0.1, tf.ones_initializer(), 2, 0.02, forget_bias=0.0),
                rnn.LSTMCell(3, num_proj=2, state_is_tuple=False, activation=tf.sigmoid),
                rnn.MultiRNNCell([rnn.GRUCell(2)] * 2 + [rnn.BasicRNNCell(3)], state_is_tuple=False),
                rnn.ResidualWrapper(rnn.DeviceWrapper(rnn.DropoutWrapper(rnn.GRUCell(2)), "/cpu:0")),
                rnn.GRUBlockCell(3),
                cudnn_rnn.CudnnCompatibleLSTMCell(3),
                cudnn_rnn.CudnnCompatibleGRUCell(3),
                rnn.LayerNormBasicLSTMCell(3),
                rnn.NASCell(3, 2, use_bias=True),
                rnn.HighwayWrapper(rnn.OutputProjectionWrapper(rnn.SRUCell(3), 2)),
            ]):
                with v.variable_scope(f"case_{number}"):
                    found += [nn.static_rnn(cell, steps(x), dtype=tf.float32)]
                if number < 9:
                    found += [cell.name, str(cell.state_size), *(w.name for w in cell.trainable_weights)]
            double = nn.static_rnn(rnn.LSTMCell(2), steps(tf.cast(x, tf.float64)), dtype=tf.float64)
            return found, double
    """)


def test_loops(same_over_store):
    same_over_store("""
        class Counting(rnn.RNNCell):
            state_size = (2, tf.TensorShape([]))
            output_size = {"a": 2, "b": tf.TensorShape([2, 1])}

            def zero_state(self, batch_size, dtype):
                return tf.zeros([batch_size, 2]), tf.constant(0.0)

            def call(self, inputs, state):
                total = layers.dense(inputs[0] * inputs[1], 2) + state[0]
                return {"a": total, "b": -total[:, :, None]}, (total, state[1] + 1)

        @report
        def dynamic(x):
            with v.variable_scope("m", regularizer=tf.nn.l2_loss):
                stack = rnn.MultiRNNCell([rnn.LSTMCell(3), rnn.GRUCell(2)])
                first = nn.dynamic_rnn(stack, x, lengths, dtype=tf.float32)
            by_time = tf.reshape(x, [4, 3, 2])
            again = nn.dynamic_rnn(stack, by_time, initial_state=first[1], time_major=True)
            empty = nn.dynamic_rnn(Counting(), (x, x), lengths * 0, dtype=tf.float32)
            both = nn.bidirectional_dynamic_rnn(rnn.GRUCell(2), rnn.LSTMCell(1), x, lengths, dtype=tf.float32)
            shared = rnn.BasicRNNCell(2)
            whole = nn.bidirectional_dynamic_rnn(shared, shared, by_time, None, *steps(x), time_major=True)
            found = first, again, empty, both, whole
            return found, shapes(found), shapes(stack.zero_state(5, tf.float32))

        @report
        def static(x):
            long = tf.unstack(x, 4, 1)
            cells = rnn.LSTMCell(2), rnn.GRUCell(1)
            found = (
                nn.static_rnn(Counting(), list(zip(long, long)), dtype=tf.float32, sequence_length=lengths),
                nn.static_bidirectional_rnn(*cells, long, dtype=tf.float32, sequence_length=lengths),
                rnn.stack_bidirectional_rnn([rnn.GRUCell(2)], [rnn.GRUCell(2)], steps(x), dtype=tf.float32),
            )
            return found, shapes(found)

        @report
        def stacked(x):
            cells = [[rnn.BasicRNNCell(2), rnn.BasicRNNCell(1)] for _ in "fb"]
            fused = rnn.TimeReversedFusedRNN(rnn.LSTMBlockFusedCell(3))
            return (
                rnn.stack_bidirectional_dynamic_rnn(*cells, x, dtype=tf.float32, sequence_length=lengths),
                fused(rnn.transpose_batch_time(x), dtype=tf.float32, sequence_length=lengths),
            )
    """)


def test_names_of_own_cells_and_shared_ones(same_over_store):
    same_over_store("""
        import copy, random

        class Sized(rnn.RNNCell):
            state_size = output_size = 2

        class Early(Sized):
            def __init__(self):
                pass

            def __call__(self, inputs, state, scope=None):
                with v.variable_scope(scope or type(self).__name__):
                    state = state + inputs * v.get_variable("w", [2])
                return state, state

        class MyConv2Cell(Sized):
            def call(self, inputs, state):
                state = state + layers.dense(inputs, 2, use_bias=False)
                return state, state

        class _Built(Sized):
            def build(self, shape):
                self.w = self.add_variable("w", shape[1:], initializer="ones", regularizer=tf.nn.l2_loss)

            def call(self, inputs, state):
                return (state + inputs * self.w,) * 2

        def make(rng):
            reuse = rng.choice([None, None, v.AUTO_REUSE])
            return rng.choice([
                Early,
                MyConv2Cell,
                _Built,
                lambda: rnn.BasicRNNCell(2, reuse=reuse),
                lambda: rnn.BasicRNNCell(2, name="named"),
                lambda: rnn.DropoutWrapper(make(rng)),
                lambda: rnn.MultiRNNCell([make(rng)] * 2),
                lambda: rnn.MultiRNNCell([make(rng), copy.deepcopy(make(rng))]),
            ])()

        @report
        def sharing(x):
            found, x = [], x[:, 0]
            for seed in range(25):
                rng = random.Random(seed)
                cells = [make(rng), make(rng), make(rng)]
                with v.variable_scope(f"seed_{seed}"):
                    try:
                        for _ in range(4):
                            cell, scope = rng.choice(cells), rng.choice([None, None, "given"])
                            state = tf.nest.map_structure(lambda _: x, cell.state_size)
                            with v.variable_scope(rng.choice("ab"), reuse=rng.choice([None, v.AUTO_REUSE])):
                                if rng.random() < 0.5:
                                    output = cell(x, state, scope)[0]
                                else:
                                    output = nn.static_rnn(cell, [x, x], state, scope=scope)[0][1]
                        found.append(tf.stop_gradient(output))
                    except ValueError:
                        found.append(f"{seed} is refused")
            return found
    """)


def test_crf_and_decoders(same_over_store):
    same_over_store("""
        ids = np.arange(12, dtype="int32").reshape(3, 4) % 2

        @report
        def tagger(x):
            x = tf.reshape(x, [3, 4, 2])
            likelihood, transitions = crf.crf_log_likelihood(x, tf.constant(ids), tf.constant([3, 1, 4]))
            return likelihood, crf.crf_decode(x, transitions, tf.constant([3, 1, 4]))

        @report
        def legacy(x):
            cell = rnn.MultiRNNCell([rnn.DropoutWrapper(rnn.GRUCell(2), tf.constant(1.0))])
            words = [tf.constant(column) for column in ids.T[:2]]
            translated = legacy_seq2seq.embedding_attention_seq2seq(
                words, words, rnn.GRUCell(2), 2, 3, 2, feed_previous=x[0, 0, 0] < 9
            )
            outputs, state = legacy_seq2seq.rnn_decoder(steps(x), (x[:, 0],), cell, lambda last, _: -last)
            loss = legacy_seq2seq.sequence_loss_by_example(outputs, words, [tf.ones([3])] * 2)
            return translated, state, loss

        @report
        def attending(x):
            sizes = tf.constant([4, 1, 2])
            mechanisms = [seq2seq.LuongAttention(2, x, sizes, True), seq2seq.BahdanauAttention(2, x, sizes)]
            cell = seq2seq.AttentionWrapper(rnn.LSTMCell(2), mechanisms, [2, 1], alignment_history=True)
            state = cell.zero_state(tf.shape(x)[0], tf.float32)
            decoder = seq2seq.BasicDecoder(cell, seq2seq.TrainingHelper(x, sizes), state, layers.Dense(2))
            return seq2seq.dynamic_decode(decoder, impute_finished=True)

        @report
        def searching(x):
            shards = [v.get_variable(f"table_{rows}", [rows, 2]) for rows in (3, 2)]
            mechanism = seq2seq.LuongAttention(2, seq2seq.tile_batch(x, 2))
            cell = seq2seq.AttentionWrapper(rnn.GRUCell(2), mechanism)
            state, output_layer = cell.zero_state(6, tf.float32), layers.Dense(5, name="scores")
            decoder = seq2seq.BeamSearchDecoder(cell, shards, [1, 3, 4], 2, state, 2, output_layer)
            found = seq2seq.dynamic_decode(decoder, maximum_iterations=3)[0]
            return found.predicted_ids, tf.stop_gradient(found.beam_search_decoder_output.scores), x
    """)


def test_dropout(same_over_store):
    same_over_store("""
        class Adding(rnn.RNNCell):
            state_size, output_size = (rnn.LSTMStateTuple(200, 200),), 200

            def call(self, inputs, state):
                return inputs, (rnn.LSTMStateTuple(inputs, inputs),)

        @report
        def masks(x):
            def facts(y):
                is_alike = tf.reduce_all(tf.equal(y, y[:1, :1] if len(y.shape) == 3 else y[:1]))
                return is_alike, tf.reduce_min(y), tf.reduce_max(y)

            found, half = [x], 0.5 + 0 * x[0, 0, 0]
            for options in [
                dict(input_keep_prob=0.5),
                dict(output_keep_prob=half, state_keep_prob=0.25),
                dict(state_keep_prob=0.5, dropout_state_filter_visitor=lambda state: True),
                dict(input_keep_prob=0.5, variational_recurrent=True, input_size=200, dtype=tf.float32),
                dict(output_keep_prob=0.25, state_keep_prob=0.5, variational_recurrent=True, dtype="float32"),
            ]:
                cell = rnn.DropoutWrapper(Adding(), **options)
                results = nn.dynamic_rnn(cell, tf.ones([2, 3, 200]), dtype=tf.float32)
                found += [tf.stop_gradient(f) for y in tf.nest.flatten(results) for f in facts(y)]
            return found
    """)


def test_a_cell_may_outlive_a_pass_and_may_run_in_graph_mode(tmp_path, real_tensorflows):
    program = """
        from tf1_support import store

        def new_cell():
            options = dict(output_keep_prob=0.5, variational_recurrent=True, dtype=tf.float32)
            return rnn.DropoutWrapper(rnn.MultiRNNCell([rnn.BasicRNNCell(50)]), **options)

        def model(cell, scope):
            with v.variable_scope(scope, regularizer=tf.nn.l2_loss):
                outputs, _ = nn.dynamic_rnn(cell, tf.ones([1, 2, 2]), dtype=tf.float32)
            penalties = v.get_collection(v.GraphKeys.REGULARIZATION_LOSSES)
            print(*(w.name for w in v.trainable_variables()), len(penalties))
            return outputs, penalties

        kept, cell = store.Store(), new_cell()
        for variables, scope in (kept, "first"), (kept, "second"), (store.Store(), "third"):
            step = variables.trace(lambda: model(cell, scope))
            assert not np.array_equal(step()[0], step()[0]) and len(variables.variables) == 2
            assert np.isclose(step()[1][0], tf.nn.l2_loss(next(iter(variables.variables.values()))))

        assert cell.zero_state(1, tf.float32)[0].numpy().shape == (1, 50)

        def two_masks():
            dropping = rnn.DropoutWrapper(rnn.BasicRNNCell(50), output_keep_prob=0.5)
            return [nn.dynamic_rnn(dropping, tf.ones([1, 2, 2]), dtype=tf.float32)[0] == 0 for _ in "ab"]

        tf.random.set_seed(1)
        assert not np.array_equal(*store.Store().trace(two_masks)())

        tf.compat.v1.disable_v2_behavior()
        fetches = model(new_cell(), "first")
        with tf.compat.v1.Session() as session:
            session.run(tf.compat.v1.global_variables_initializer())
            assert session.run([fetches, tf.gradients(fetches[0], v.trainable_variables())])[1][0].any()
    """
    scope = "first/rnn/multi_rnn_cell/cell_0/basic_rnn_cell"
    lines = run_over_store(real_tensorflows, tmp_path, program).splitlines()
    assert set(lines) == {f"{scope}/kernel:0 {scope}/bias:0 2"}


@pytest.mark.parametrize("name", native_copies.ORIGINALS)
def test_a_native_copy_is_native_and_hides_none_of_its_imports(name):
    copied = support.modules()[native_copies.PREFIX + name]
    assert copied.is_native and not support.modules()[name].is_native
    imports = [s for s in copied.tree.body if isinstance(s, ast.ImportFrom) and s.level]
    imported = {alias.asname or alias.name for statement in imports for alias in statement.names}
    nodes = list(ast.walk(copied.tree))
    bound = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    assert imported.isdisjoint(bound | {n.arg for n in nodes if isinstance(n, ast.arg)})


MODEL = """
import tensorflow as tf
from tensorflow.contrib import crf, rnn
from tensorflow.contrib.rnn import GRUCell
from tensorflow.python.ops import rnn_cell_impl

rnn_cell = tf.nn.rnn_cell

class Scaled(rnn_cell_impl.RNNCell):
    state_size = output_size = 2

    def call(self, inputs, state):
        return (state + tf.layers.Dense(2, name="mix")(inputs),) * 2

def model(x, tags, kind="lstm"):
    make = {"lstm": rnn.LSTMCell, "nas": rnn.NASCell}[kind]
    cells = [rnn_cell.DropoutWrapper(make(2), output_keep_prob=1.0), GRUCell(2), Scaled()]
    lengths = tf.constant([3, 2])
    scores, state = tf.nn.dynamic_rnn(rnn.MultiRNNCell(cells), x, lengths, dtype=tf.float32)
    assert isinstance(state[0], rnn.LSTMStateTuple)
    return -tf.reduce_sum(crf.crf_log_likelihood(scores, tags, lengths)[0])
"""
TRAIN = """
import numpy as np
import tensorflow as tf
from model import model

def input_fn():
    x = np.sin(np.arange(4 * 3 * 2)).reshape(4, 3, 2).astype("float32")
    return tf.data.Dataset.from_tensor_slices((x, (x[:, :, 0] > 0).astype("int32"))).batch(2)

def model_fn(features, labels, mode):
    loss = model(features, labels)
    train_op = tf.train.GradientDescentOptimizer(0.5).minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op)

estimator = tf.estimator.Estimator(model_fn, "model")
estimator.train(input_fn)
for name in estimator.get_variable_names():
    print(name, np.ravel(estimator.get_variable_value(name))[:3].tolist())
"""


def test_a_tagger_goes_on_from_a_tf1_folder_as_tf1_does(tmp_path, real_tensorflows):
    files = {"main.py": TRAIN, "model.py": MODEL}
    migration = migrate_program(tmp_path, files)
    assert (migration.leftovers, migration.is_native) == ([], True)
    assert real_tensorflows.run_original(tmp_path / "old", files).error is None
    shutil.copytree(tmp_path / "old/model", tmp_path / "migrated/model")
    before = real_tensorflows.run_original(tmp_path / "old", files)
    after = real_tensorflows.run_migrated(tmp_path / "migrated")
    assert after.error is None, after.error
    assert compare_printed(before.output, after.output, TOLERANCE) is None


def test_a_script_in_graph_mode_shares_the_cells(same_on_both, tmp_path):
    program = """
        from model import model
        x = tf.placeholder_with_default(probe.values("x", 2, 4, 2), [None, 4, 2])
        probe.report(model(x, tf.constant([[0, 1, 1, 0]] * 2)), inputs=[x], train=tf.no_op())
    """
    same_on_both(program, {"model.py": MODEL, "train.py": TRAIN})
    assert "recurrent.dynamic_rnn" in (tmp_path / "migrated/model.py").read_text()


def test_a_script_in_graph_mode_keeps_its_own_cells_beside_one_on_the_store(tmp_path):
    other = "import tensorflow as tf\ntf.contrib.rnn.NASCell(2)\ntf.train.export_meta_graph('graph')\n"
    migrate_files(tmp_path, {"main.py": TRAIN, "model.py": MODEL, "other.py": other})
    assert "native_rnn_cells.NASCell" in (tmp_path / "model.py").read_text()
    assert "native" not in (tmp_path / "other.py").read_text()
    assert {"rnn_cells", "native_rnn_cells"} <= {path.stem for path in (tmp_path / "tf1_support").iterdir()}


@pytest.mark.parametrize(
    "code",
    [
        "rnn.LSTMCell(2, num_unit_shards=2)",
        "make(2, num_proj_shards=2)",
        "rnn.DropoutWrapper(make(2), seed=1)",
        "rnn.LayerNormBasicLSTMCell(2, dropout_prob_seed=1)",
        "tf.nn.raw_rnn(make(2), None)",
    ],
)
def test_what_a_form_does_not_honour_keeps_the_graph(tmp_path, code):
    model = f"{MODEL}\ndef other(make):\n    return {code}\n\nkinds = [other]\n"
    migrate_files(tmp_path, {"main.py": TRAIN, "model.py": model})
    assert "disable_v2_behavior" in (tmp_path / "main.py").read_text()


LOOKING_UP = """
class Reader(GRUCell):
    def call(self, ids, state):
        table = tf.get_variable("table", [5, 2])
        return super().call({}, state)

reader = Reader(2)
"""
LOOKUPS = [
    "tf.nn.embedding_lookup(table, ids)",
    "tf.gather(table, ids)",
    "tf.gather(tf.concat([table, tf.zeros([1, 2])], 0), ids)",
    "tf.gather(tf.cast(table, tf.float64), ids)",
    "tf.gather(-table, ids)",
    "tf.gather_nd(table, ids)",
    "tf.nn.nce_loss(table, tf.zeros([5]), ids, state, 2, 5)",
]


@pytest.mark.parametrize(
    "code", ["reader = rnn.EmbeddingWrapper(GRUCell(2), 5, 2)\n", *map(LOOKING_UP.format, LOOKUPS)]
)
def test_an_embedding_inside_a_loop_keeps_its_sparse_gradient_in_graph_mode(tmp_path, code):
    clip = "\ndef clip(gradients):\n    return tf.clip_by_global_norm(gradients, 1)\n"
    result = migrate_files(tmp_path, {"main.py": TRAIN, "model.py": MODEL + code + clip})
    assert any("gradient of an embedding dense" in finding.message for finding in result.findings)
    assert "disable_v2_behavior" in (tmp_path / "main.py").read_text()
