import tensorflow as tf


def parse(record):
    spec = {"x": tf.io.FixedLenFeature([16], tf.float32), "label": tf.io.FixedLenFeature([], tf.int64)}
    features = tf.io.parse_single_example(record, spec)
    return features["x"], features["label"]


dataset = tf.data.TFRecordDataset("data.tfrecord").map(parse).repeat(5).batch(100).prefetch(1)

total = 0.0
for x, labels in dataset.as_numpy_iterator():
    total += float(x.sum() + labels.sum())
print(total)
