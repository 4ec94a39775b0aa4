import tensorflow as tf


def read_and_decode(filename, batch_size, num_epochs):
    filename_queue = tf.train.string_input_producer([filename], num_epochs=num_epochs)
    reader = tf.TFRecordReader()
    _, serialized_example = reader.read(filename_queue)
    features = tf.parse_single_example(serialized_example, features={
        "label": tf.FixedLenFeature([], tf.int64),
        "img_raw": tf.FixedLenFeature([], tf.string),
    })
    image = tf.reshape(tf.decode_raw(features["img_raw"], tf.uint8), [4, 4, 1])
    image = tf.cast(image, tf.float32) * (1. / 255) - 0.5
    label = tf.cast(features["label"], tf.int32)
    images, labels = tf.train.batch([image, label], batch_size=batch_size, capacity=32)
    return images, labels
