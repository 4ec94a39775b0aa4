import tensorflow as tf


def parse(record):
    features = tf.io.parse_single_example(record, {
        "words": tf.io.VarLenFeature(tf.int64),
        "tags": tf.io.VarLenFeature(tf.int64),
    })
    words = tf.sparse.to_dense(features["words"])
    tags = tf.sparse.to_dense(features["tags"])
    return words, tags


def input_fn(path, batch_size, epochs=1, shuffle=False):
    dataset = tf.data.TFRecordDataset(path).map(parse)
    if shuffle:
        dataset = dataset.shuffle(1000)
    # 0 is a real tag, so tags are padded with -1.
    dataset = dataset.padded_batch(
        batch_size,
        padded_shapes=([None], [None]),
        padding_values=(tf.constant(0, tf.int64), tf.constant(-1, tf.int64)))
    dataset = dataset.repeat(epochs)
    return dataset
