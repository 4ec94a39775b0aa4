"""How rewritten calls read, and the near misses that stay as they are."""

from textwrap import dedent

import pytest

from tests.migrating import migrate_source

HEADER = "import numpy as np\nimport tensorflow as tf\n\nprint(np.pi, tf.{log}(1.0))\n"


def migrated(folder, code, **options):
    text, _ = migrate_source(folder, HEADER.format(log="log") + dedent(code).lstrip("\n") + "\n", **options)
    return text.partition("(1.0))\n")[2].rstrip("\n")


FORMS = {
    "tf.to_float(tf.to_int32(a + b)) / 2": "tf.cast(tf.cast(a + b, tf.int32), tf.float32) / 2",
    "tf.to_float(y := f())": "tf.cast((y := f()), tf.float32)",
    "tf.to_float(v for v in x)": "tf.cast((v for v in x), tf.float32)",
    "f'{tf.to_float(x)}'": "f'{tf.cast(x, tf.float32)}'",
    "tf.nn.dropout(x, 0.9)": "tf.nn.dropout(x, rate=0.1)",
    "tf.nn.dropout(x, a if b else c)": "tf.nn.dropout(x, rate=1 - (a if b else c))",
    "tf.nn.dropout(x, keep_prob=1.0 - p, seed=1)": "tf.nn.dropout(x, rate=p, seed=1)",
    "tf.div(tf.size(x), 2)": "tf.math.floordiv(tf.size(x), 2)",
    "tf.div(x, 255.0)": "tf.realdiv(x, 255.0)",
    "tf.where(m, a, b)": "tf.raw_ops.Select(condition=m, x=a, y=b)",
    "tf.string_split(['a']).values": "tf.raw_ops.StringSplit(input=['a'], delimiter=' ').values",
    "tf.assign(a or b, 1)": "(a or b).assign(1)",
    "w = v.initialized_value()": "w = v.read_value()",
    "x.get_shape()[-1].value": "x.get_shape()[-1]",
    "map(lambda d: d.value, x.get_shape())": "map(lambda d: d, x.get_shape())",
    "input_shape[-1].value": "tf.compat.dimension_value(input_shape[-1])",
    "tf.name_scope('a', values=[tf.to_float(x.shape[0].value)])": "tf.name_scope('a')",
    "d.padded_batch(n, d.output_shapes, pad)": "d.padded_batch(n, padding_values=pad)",
    "d = d.shuffle(9, seed=1)": "d = d.shuffle(9, seed=1, reshuffle_each_iteration=False)",
    "d.apply(tf.contrib.data.batch_and_drop_remainder(n)).take(1)": "d.batch(n, drop_remainder=True).take(1)",
    "tf.gfile.Glob(*patterns)": "tf.io.gfile.glob(*patterns)",
    "opener = tf.gfile.FastGFile": "opener = tf.io.gfile.GFile",
    "tf.contrib.framework.nest.is_sequence(x)": "tf.nest.is_nested(x)",
    "tf.random_normal_initializer(0.5)": "tf.random_normal_initializer(0.5, stddev=1.0)",
    "tf.glorot_uniform_initializer()([2])": "tf.keras.initializers.GlorotUniform()([2])",
    "tf.div(a, 2.0 * b)": "tf.realdiv(a, 2.0 * b)",
    "tf.test.is_gpu_available()": 'bool(tf.config.get_visible_devices("GPU"))',
    "tf.resource_loader.get_data_files_path()": "os.path.dirname(__file__)",
    "tf.contrib.lookup.index_table_from_file(path)": "lookup.index_table_from_file(path)",
    "tf.cond(p, f, g)": "tf1_ops.cond(p, f, g)",
    "tf.strings.split(x, source=None)": "tf.strings.split(x).to_sparse()",
    "tf.div(x, 2)": "tf1_ops.div(x, 2)",
    "tf.string_split(lines, ',')": "tf1_ops.string_split(lines, ',')",
    "tf.image.resize_images(x, s, tf.image.ResizeMethod.AREA)": 'resizing.resize_images(x, s, "area")',
    "tf.image.resize_images(tf.image.decode_png(x), s)": "resizing.resample(tf.image.decode_png(x), s)",
    "tf.gather(x, i,  # why\n    validate_indices=False)": "# why\ntf.gather(x, i)",
    "tf.keras.layers.Dense(n / 2)": "tf.keras.layers.Dense(int(n / 2))",
    "d.map(lambda t: tf.py_func(f, [t], [s]))": "d.map(lambda t: tf.numpy_function(f, [t], [s]))",
    "image.tostring()": "image.tobytes()",
    "np.fromstring(b, np.uint8).astype(np.float)": "np.frombuffer(b, np.uint8).astype(float)",
}
NEAR_MISSES = [
    "tf.where(x > 0, x, y)",
    "tf.where(mask)",
    "x = tf.where(\n    x > 0,\n    x, y)\nx = x",
    "tf.name_scope('a' if b else 'c')",
    "tf.cond(p, lambda: x, lambda: tf.abs(x))",
    "tf.zeros([n // 2, int(n / 2), len(x)])",
    "tf.while_loop(c, b, [i, j])",
    "tf.constant([1, 2], shape=[2])",
    "tf.constant([1, 2, 3], shape=[3])",
    "tf.constant(value, shape=shape)",
    "tf.name_scope('input')",
    "tf.random_normal_initializer(stddev=0.02)",
    "tf.constant_initializer(0.1)",
    "tf.data.Dataset.from_generator(rows, types)",
    "feature.int64_list.value",
    "summary.value[0].value",
    "table[key].value",
    "x.shape.dims[0].value",
    "class Net:\n    def f(self):\n        self.output_shapes = []\nNet().output_shapes",
    "d = d.shuffle(9)",
    "def f(n):\n    return tf.zeros([n])\nf(a / 2), f(tf.shape(x)[0])",
    "d = d.shuffle(9, seed=1).repeat()\nfor x in d:\n    pass",
    "d = d.shuffle(9, seed=1).batch(2).repeat()",
    "d = d.shuffle(9, seed=1)\nd = d.map(f)\nd = d.repeat(2)",
    "def f(d):\n    return d.shuffle(9, seed=1)\nf(x).repeat()",
    "np.random.shuffle(rows, 1)",
    "np.fromstring(text, sep=' ')",
    "np.float32(1)",
    "def f(np):\n    return np.int",
    "from Bio import Seq\nSeq.Seq('A').tostring()",
    "tree.tostring(root)",
]
LEFT_ON_COMPAT = [
    "tf.to_float(*values)",
    "def f(table):\n    return tf.nn.embedding_lookup(table, ids)\nf([a, b])",
    "rows = map(tf.nn.embedding_lookup, tables, ids)",
    "def f(look_up=tf.nn.embedding_lookup):\n    return look_up([a, b], ids)",
    "tf.nn.embedding_lookup([a, b], **options)",
    "tf.losses.mean_squared_error(a, b, reduction=how)",
    "tf.losses.mean_squared_error(a, b, weights=draw())",
    "tf.name_scope(name, 'a', [step()])",
    "tf.assign(v, x, validate_shape=False)",
    "tf.Dimension(3)",
    "tf.random_normal_initializer(dtype=tf.float64)",
    "d.map(lambda p: list(tf.python_io.tf_record_iterator(p)))",
]


@pytest.mark.parametrize("before", FORMS)
def test_form(tmp_path, before):
    assert migrated(tmp_path, before) == FORMS[before]


@pytest.mark.parametrize("code", NEAR_MISSES)
def test_near_miss_is_untouched(tmp_path, code):
    assert migrated(tmp_path, code) == code


@pytest.mark.parametrize("code", LEFT_ON_COMPAT)
def test_without_an_exact_form_it_stays_on_compat(tmp_path, code):
    assert "tf.compat.v1." in migrated(tmp_path, code)


def test_mode_keys_stay_where_estimator_does(tmp_path):
    assert "estimator.ModeKeys.TRAIN" in migrated(tmp_path, "tf.estimator.ModeKeys.TRAIN", target="2.15")


@pytest.mark.parametrize(
    "call", ["div(x, y)", "image.resize_images(x, y)", "string_split(x)", "where(c, x, y)"]
)
def test_a_program_in_graph_mode_keeps_the_short_call(tmp_path, call):
    code = f"y = tf.{call}\nprint(tf.get_default_graph().get_operations())"
    assert f"y = tf.compat.v1.{call}\n" in migrated(tmp_path, code)
    assert not (tmp_path / "tf1_support").exists()


def test_seeded_shuffle_in_a_graph_keeps_its_order(tmp_path):
    code = (
        "d = d.shuffle(9, seed=1)\nprint(tf.get_default_graph().get_operations(), tf.placeholder(tf.int32))"
    )
    assert "d.shuffle(9, seed=1)\n" in migrated(tmp_path, code)


def test_summary_iterator_yields_the_events(tmp_path):
    import tensorflow as tf

    path = str(tmp_path / "events")
    with tf.io.TFRecordWriter(path) as writer:
        writer.write(tf.compat.v1.Event(step=7).SerializeToString())
    code, _ = migrate_source(tmp_path, "import tensorflow as tf\nevents = tf.train.summary_iterator(path)\n")
    scope = {"path": path}
    exec(code, scope)
    assert "v1" not in code and [event.step for event in scope["events"]] == [7]


def test_tf2_code_is_untouched(tmp_path):
    code = HEADER.format(log="random.set_seed") + dedent("""
        tf.nn.dropout(x, 0.1), tf.where(m, a, b), tf.random_normal_initializer(), np.bool
        d = d.shuffle(9, seed=1)
    """)
    assert migrate_source(tmp_path, code)[0] == code


LAYOUTS = [
    (
        """
        y = tf.nn.dropout(  # first
            x,  # the input
            # half of it
            0.5,  # share
        )
        """,
        """
        # the input
        # half of it
        y = tf.nn.dropout(  # first
            x, rate=0.5,  # share
        )
        """,
    ),
    (
        """
        y = tf.nn.xw_plus_b(x,  # "rows"
                            w, b)
        """,
        """
        y = tf.nn.bias_add(tf.matmul(x,  # "rows"
                                     w), b)
        """,
    ),
    (
        """
        d = (d.shuffle(9)
             .apply(  # fused
                 tf.contrib.data.map_and_batch(
                     parse,  # one record
                     batch_size=8)))
        """,
        """
        # fused
        # one record
        d = (d.shuffle(9)
             .map(
                     parse, num_parallel_calls=tf.data.AUTOTUNE).batch(8))
        """,
    ),
    (
        """
        n = (x.shape[0]  # rows
             .value)
        """,
        """
        # rows
        n = (x.shape[0])
        """,
    ),
]


@pytest.mark.parametrize(("before", "after"), LAYOUTS)
def test_comments_and_line_breaks_carry_over(tmp_path, before, after):
    assert migrated(tmp_path, before) == dedent(after).strip()


def test_a_private_name_that_reads_like_its_public_one_still_changes(tmp_path):
    source = """
        import tensorflow as tf
        from tensorflow.python.ops import control_flow_ops
        def pick(test, x):
            return control_flow_ops.cond(test, lambda: x, lambda: tf.to_float(x))
    """
    text, _ = migrate_source(tmp_path, source)
    assert "return tf.cond(test, " in text
    assert "control_flow_ops" not in text
