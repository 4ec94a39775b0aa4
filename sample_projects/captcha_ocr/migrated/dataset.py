import tensorflow as tf

import config


def _parse_function(proto):
    keys = {'image': tf.io.FixedLenFeature([], tf.string),
            'label': tf.io.VarLenFeature(tf.int64)}
    parsed = tf.io.parse_single_example(proto, keys)
    image = tf.io.decode_raw(parsed['image'], tf.uint8)
    image = tf.cast(tf.reshape(image, [config.HEIGHT, config.WIDTH]), tf.float32) / 255.
    label = tf.cast(tf.sparse.to_dense(parsed['label']), tf.int32)
    return image, label


def load():
    dataset = tf.data.TFRecordDataset(config.RECORD_FILE)
    dataset = dataset.map(_parse_function, num_parallel_calls=2)
    dataset = dataset.padded_batch(config.BATCH_SIZE)
    return dataset.prefetch(1)
