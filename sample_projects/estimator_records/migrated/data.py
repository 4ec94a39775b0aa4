"""Short sequences of token ids, labelled by whether they hold a 3."""

import tensorflow as tf


def write_records(path):
    with tf.io.TFRecordWriter(path) as writer:
        for i in range(24):
            tokens = [1 + (i * j + i // 3) % 7 for j in range(1, 3 + i % 3)]
            example = tf.train.Example()
            example.features.feature["tokens"].int64_list.value.extend(tokens)
            example.features.feature["label"].int64_list.value.append(int(3 in tokens))
            writer.write(example.SerializeToString())


def parse(record):
    spec = {"tokens": tf.io.VarLenFeature(tf.int64), "label": tf.io.FixedLenFeature([], tf.int64)}
    example = tf.io.parse_single_example(record, spec)
    return {"tokens": tf.sparse.to_dense(example["tokens"])}, example["label"]


def input_fn(path, mode):
    dataset = tf.data.TFRecordDataset(path).map(parse)
    if mode == "train":
        dataset = dataset.repeat()
    return dataset.padded_batch(8, ({"tokens": [None]}, []))
