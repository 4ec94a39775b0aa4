import numpy as np
import tensorflow as tf

import config


def encode(text):
    return [config.ALPHABET.index(char) + 1 for char in text]


def decode(ids):
    return ''.join(config.ALPHABET[i - 1] for i in ids if i > 0)


def draw(text):
    """Each character is a stripe, two pixels wide, whose brightness is its id."""
    image = np.zeros((config.HEIGHT, config.WIDTH), np.uint8)
    for position, char_id in enumerate(encode(text)):
        image[:, 2 * position:2 * position + 2] = char_id * 15
    return image


def generate(texts):
    writer = tf.io.TFRecordWriter(config.RECORD_FILE)
    for text in texts:
        example = tf.train.Example(features=tf.train.Features(feature={
            'image': tf.train.Feature(bytes_list=tf.train.BytesList(value=[draw(text).tobytes()])),
            'label': tf.train.Feature(int64_list=tf.train.Int64List(value=encode(text))),
        }))
        writer.write(example.SerializeToString())
    writer.close()
