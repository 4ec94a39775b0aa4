"""What the catalogue alone rewrites, and that the result computes the same on real TensorFlow."""

import pytest

from tests.migrating import migrate_source

HEADER = "# tf1migrate: dialect=tf1\nimport tensorflow as tf\n\n\ndef f():\n    return "


def rewritten(folder, code):
    text, _ = migrate_source(folder, f"{HEADER}{code}\n")
    return text.partition("    return ")[2].removesuffix("\n")


SAME_RESULT = {
    "tf.log(x)": "tf.math.log(x)",
    "tf.reduce_sum(x, reduction_indices=1, keep_dims=True)": "tf.reduce_sum(x, axis=1, keepdims=True)",
    "tf.reduce_mean(x, 0, True)": "tf.reduce_mean(x, 0, True)",
    "tf.argmax(x, 1, 'best')": "tf.argmax(x, 1, name='best')",
    "tf.arg_max(x, dimension=0)": "tf.argmax(x, axis=0)",
    "tf.transpose(x, [1, 0], ('t'))": "tf.transpose(x, [1, 0], name=('t'))",
    "tf.nn.in_top_k(x, [0, 1], 1)": "tf.nn.in_top_k(predictions=x, targets=[0, 1], k=1)",
    "tf.nn.moments(x, [0], None, 'm')": "tf.nn.moments(x, [0], None, name='m')",
    "tf.pad(x, [[1, 0], [0, 0]], 'CONSTANT', None, 7)": (
        "tf.pad(x, [[1, 0], [0, 0]], 'CONSTANT', name=None, constant_values=7)"
    ),
    "tf.gather(x, [1], None, None, 1)": "tf.gather(x, [1], name=None, axis=1)",
    "tf.expand_dims(x, dim=0)": "tf.expand_dims(x, axis=0)",
    "tf.zeros_like(tensor=x, optimize=False)": "tf.zeros_like(input=x)",
    "tf.nn.softmax(x, dim=0)": "tf.nn.softmax(x, axis=0)",
    "tf.map_fn(tf.argmax, x, tf.int64)": "tf.map_fn(tf.argmax, x, fn_output_signature=tf.int64)",
    "tf.nn.embedding_lookup(x, [1], 'mod')": "tf.nn.embedding_lookup(x, [1])",
    "tf.nn.conv2d(image, filter=kernel, strides=[1] * 4, padding='SAME', use_cudnn_on_gpu=True)": (
        "tf.nn.conv2d(image, filters=kernel, strides=[1] * 4, padding='SAME')"
    ),
    "tf.nn.max_pool(value=image, ksize=2, strides=1, padding='SAME')": (
        "tf.nn.max_pool2d(input=image, ksize=2, strides=1, padding='SAME')"
    ),
    "tf.nn.dilation2d(image, kernel[..., 0], [1] * 4, [1] * 4, 'SAME')": (
        "tf.nn.dilation2d(image, kernel[..., 0], [1] * 4, dilations=[1] * 4, padding='SAME', "
        "data_format='NHWC')"
    ),
    "tf.reduce_join([['a', 'b']], 1, True, '-')": "tf.strings.reduce_join([['a', 'b']], 1, True, '-')",
    "tf.confusion_matrix([0, 1], [1, 1], 2, tf.int64)": (
        "tf.math.confusion_matrix([0, 1], [1, 1], 2, dtype=tf.int64)"
    ),
}


@pytest.mark.parametrize("old, new", SAME_RESULT.items())
def test_native_form_computes_what_tf1_did(tmp_path, old, new):
    assert rewritten(tmp_path, old) == new
    tf = pytest.importorskip("tensorflow")
    values = {
        "x": tf.constant([[1.0, 4.0], [3.0, 2.0]]),
        "image": tf.reshape(tf.range(9.0), [1, 3, 3, 1]),
        "kernel": tf.reshape(tf.range(4.0), [2, 2, 1, 1]),
    }
    before, after = eval(old, values | {"tf": tf.compat.v1}), eval(new, values | {"tf": tf})
    assert repr(before) == repr(after)


@pytest.mark.parametrize(
    "old, new",
    [
        ("tf.mul(a, b)", "tf.multiply(a, b)"),
        ("tf.contrib.eager.Iterator(a)", "iter(a)"),
        ("tf.pack([a, b])", "tf.stack([a, b])"),
        ("tf.concat(1, [a, b])", "tf.concat(axis=1, values=[a, b])"),
        ("tf.split(0, n, a)", "tf.split(axis=0, num_or_size_splits=n, value=a)"),
        ("tf.batch_matmul(a, b, adj_y=True)", "tf.matmul(a, b, adjoint_b=True)"),
        ("tf.scalar_summary(tags='a', values=b)", "tf.compat.v1.summary.scalar(name='a', tensor=b)"),
        ("tf.initialize_all_variables()", "tf.compat.v1.global_variables_initializer()"),
        (
            "tf.nn.sigmoid_cross_entropy_with_logits(a, b)",
            "tf.nn.sigmoid_cross_entropy_with_logits(logits=a, labels=b)",
        ),
    ],
)
def test_old_names_and_orders(tmp_path, old, new):
    assert rewritten(tmp_path, old) == new


@pytest.mark.parametrize(
    "code",
    [
        "tf.reduce_sum(x, **options)",
        "tf.nn.embedding_lookup([a, b], ids)",
        "tf.scan(step, x, back_prop=False)",
        "tf.nn.in_top_k",
    ],
)
def test_what_is_not_known_to_be_exact_stays_on_compat(tmp_path, code):
    assert rewritten(tmp_path, code) == code.replace("tf.", "tf.compat.v1.")


@pytest.mark.parametrize(
    "device, is_native", [("'/gpu:%d' % i", True), ("x.device", True), ("chooser", False), ("g()", False)]
)
def test_a_device_function_needs_compat(tmp_path, device, is_native):
    expected = f"tf.compat.v1.placeholder, tf{'' if is_native else '.compat.v1'}.device({device})"
    assert rewritten(tmp_path, f"tf.placeholder, tf.device({device})") == expected


def test_a_namespace_that_is_looked_into_keeps_its_tf1_members(tmp_path):
    assert rewritten(tmp_path, "getattr(tf.train, name)") == "getattr(tf.compat.v1.train, name)"


@pytest.mark.parametrize(
    "code", ["tf.concat([a, b], 1)", "g(tf.nn.softmax)", "isinstance(a, tf.Variable)", "tf.__version__"]
)
def test_near_misses(tmp_path, code):
    assert rewritten(tmp_path, code) == code


@pytest.mark.parametrize(
    "old, new",
    [
        ("d.make_one_shot_iterator().get_next", "tf.compat.v1.data.make_one_shot_iterator(d).get_next"),
        (
            "(a or b).make_initializable_iterator('n')",
            "tf.compat.v1.data.make_initializable_iterator(a or b, 'n')",
        ),
        (
            "(d.batch(2)\n  .make_one_shot_iterator())",
            "(tf.compat.v1.data.make_one_shot_iterator(d.batch(2)))",
        ),
    ],
)
def test_graph_iterators(tmp_path, old, new):
    assert rewritten(tmp_path, f"tf.placeholder, {old}") == f"tf.compat.v1.placeholder, {new}"


def test_the_projects_own_iterator_method_is_not_ours(tmp_path):
    source = "import tensorflow as tf\n\nclass Feed:\n    def make_one_shot_iterator(self):\n        pass\n\n"
    source += "def f(feed):\n    return tf.log(feed.make_one_shot_iterator())\n"
    assert migrate_source(tmp_path, source)[0] == source.replace("tf.log", "tf.math.log")
