"""A function whose repair depends on its callers, and programs that call it."""

LOADING = """
import tensorflow as tf
def load(dataset, size):
    return dataset.padded_batch(size, [None], -1)
"""


def caller(dtype):
    dataset = f"tf.data.Dataset.range(3).map(lambda n: tf.zeros([n], tf.{dtype}))"
    return f"import tensorflow as tf, loading\nloading.load({dataset}, 2)\n"


OWN_CALL = caller("float32").replace(", loading", "").replace("loading.", "")
