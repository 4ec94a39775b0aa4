import tensorflow as tf

import config


def _parse_function(proto):
    keys = {'image': tf.FixedLenFeature([], tf.string),
            'label': tf.VarLenFeature(tf.int64)}
    parsed = tf.parse_single_example(proto, keys)
    image = tf.decode_raw(parsed['image'], tf.uint8)
    image = tf.to_float(tf.reshape(image, [config.HEIGHT, config.WIDTH])) / 255.
    label = tf.to_int32(tf.sparse_tensor_to_dense(parsed['label']))
    return image, label


def load():
    dataset = tf.data.TFRecordDataset(config.RECORD_FILE)
    dataset = dataset.map(_parse_function, num_parallel_calls=2)
    dataset = dataset.batch(config.BATCH_SIZE)
    return dataset.prefetch(1)
