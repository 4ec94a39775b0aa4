import tensorflow as tf


def read_and_decode(filename, batch_size, num_epochs):
    dataset = tf.data.TFRecordDataset([filename]).repeat(num_epochs)

    def parse_record(serialized_example):
        features = tf.io.parse_single_example(serialized_example, features={
            "label": tf.io.FixedLenFeature([], tf.int64),
            "img_raw": tf.io.FixedLenFeature([], tf.string),
        })
        image = tf.reshape(tf.io.decode_raw(features["img_raw"], tf.uint8), [4, 4, 1])
        image = tf.cast(image, tf.float32) * (1. / 255) - 0.5
        label = tf.cast(features["label"], tf.int32)
        return image, label

    dataset = dataset.map(parse_record)
    dataset = dataset.batch(batch_size, drop_remainder=True).prefetch(tf.data.AUTOTUNE)
    return dataset
