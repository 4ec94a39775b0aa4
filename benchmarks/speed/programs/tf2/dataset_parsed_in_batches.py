import tensorflow as tf


def parse(records):
    spec = {"x": tf.io.FixedLenFeature([16], tf.float32), "label": tf.io.FixedLenFeature([], tf.int64)}
    features = tf.io.parse_example(records, spec)
    return features["x"], features["label"]


dataset = tf.data.TFRecordDataset("data.tfrecord").repeat(5).batch(100).map(parse).prefetch(1)

total = 0.0
for x, labels in dataset.as_numpy_iterator():
    total += float(x.sum() + labels.sum())
print(total)
