import tensorflow as tf

FEATURES = {
    'image/filename': tf.io.FixedLenFeature((), tf.string),
    'image/object/bbox': tf.io.VarLenFeature(tf.float32),
    'image/object/label': tf.io.VarLenFeature(tf.int64),
}


def decode(serialized):
    parsed = tf.io.parse_single_example(serialized, FEATURES)
    boxes = tf.reshape(tf.sparse.to_dense(parsed['image/object/bbox']), [-1, 4])
    labels = tf.sparse.to_dense(parsed['image/object/label'])
    return {'filename': parsed['image/filename'], 'boxes': boxes, 'labels': labels}


def build(record_path, batch_size):
    dataset = tf.data.TFRecordDataset(record_path).map(decode)
    # Class 0 is "person", so padding is marked with -1.
    dataset = dataset.padded_batch(
        batch_size,
        padded_shapes={'filename': [], 'boxes': [None, 4], 'labels': [None]},
        padding_values={'filename': '', 'boxes': -1.0, 'labels': tf.constant(-1, tf.int64)})
    return dataset
