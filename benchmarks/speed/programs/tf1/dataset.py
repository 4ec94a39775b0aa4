import tensorflow as tf


def parse(record):
    spec = {"x": tf.FixedLenFeature([16], tf.float32), "label": tf.FixedLenFeature([], tf.int64)}
    features = tf.parse_single_example(record, spec)
    return features["x"], features["label"]


dataset = tf.data.TFRecordDataset("data.tfrecord").map(parse).repeat(5).batch(100).prefetch(1)
x, labels = dataset.make_one_shot_iterator().get_next()

total = 0.0
with tf.Session() as sess:
    while True:
        try:
            x_batch, label_batch = sess.run([x, labels])
        except tf.errors.OutOfRangeError:
            break
        total += float(x_batch.sum() + label_batch.sum())
print(total)
