"""Draws 4x4 pictures of a horizontal bar, a vertical bar or a diagonal."""
import numpy as np
import tensorflow as tf


def picture(label, offset):
    image = np.full((4, 4), 10 * offset, dtype=np.uint8)
    if label == 0:
        image[offset, :] = 255
    elif label == 1:
        image[:, offset] = 255
    else:
        np.fill_diagonal(image, 255)
    return image


def create_record(filename):
    writer = tf.io.TFRecordWriter(filename)
    for index in range(12):
        label = index % 3
        img_raw = picture(label, index % 2).tobytes()
        example = tf.train.Example(features=tf.train.Features(feature={
            "label": tf.train.Feature(int64_list=tf.train.Int64List(value=[label])),
            "img_raw": tf.train.Feature(bytes_list=tf.train.BytesList(value=[img_raw])),
        }))
        writer.write(example.SerializeToString())
    writer.close()
