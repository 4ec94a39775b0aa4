"""Print statistics of a folder of labelled images."""

import os

import numpy as np
import tensorflow as tf

DATA_DIR = "data"
SIDE = 28
CLASSES = 10
BATCH_SIZE = 32
EPOCHS = 2


def int_feature(value):
    return tf.train.Feature(int64_list=tf.train.Int64List(value=[value]))


def bytes_feature(value):
    return tf.train.Feature(bytes_list=tf.train.BytesList(value=[value]))


def write_shard(path, count, random):
    with tf.python_io.TFRecordWriter(path) as writer:
        for _ in range(count):
            image = random.randint(0, 256, (SIDE, SIDE), np.uint8)
            features = {
                "image": bytes_feature(image.tobytes()),
                "label": int_feature(random.randint(CLASSES)),
            }
            example = tf.train.Example(features=tf.train.Features(feature=features))
            writer.write(example.SerializeToString())


def write_data():
    if not tf.gfile.Exists(DATA_DIR):
        tf.gfile.MakeDirs(DATA_DIR)
    random = np.random.RandomState(0)
    for shard in range(4):
        write_shard(os.path.join(DATA_DIR, f"part-{shard}.tfrecord"), 100, random)


def parse(record):
    features = tf.parse_single_example(
        record,
        features={
            "image": tf.FixedLenFeature([], tf.string),
            "label": tf.FixedLenFeature([], tf.int64),
        },
    )
    image = tf.decode_raw(features["image"], tf.uint8)
    image = tf.reshape(image, [SIDE, SIDE, 1])
    return tf.to_float(image) / 255.0, tf.to_int32(features["label"])


def augment(image, label):
    image = tf.image.resize_image_with_crop_or_pad(image, SIDE + 4, SIDE + 4)
    image = tf.random_crop(image, [SIDE, SIDE, 1])
    image += tf.random_normal([SIDE, SIDE, 1], stddev=0.01)
    return image, label


def input_fn(pattern):
    files = sorted(tf.gfile.Glob(pattern))
    dataset = tf.data.TFRecordDataset(files)
    dataset = dataset.map(parse, num_parallel_calls=2)
    dataset = dataset.map(augment)
    dataset = dataset.shuffle(200)
    dataset = dataset.repeat(EPOCHS)
    dataset = dataset.batch(BATCH_SIZE)
    dataset = dataset.prefetch(1)
    iterator = dataset.make_one_shot_iterator()
    return iterator.get_next()


def main():
    write_data()
    images, labels = input_fn(os.path.join(DATA_DIR, "*.tfrecord"))
    brightness = tf.reduce_mean(images, reduction_indices=[1, 2, 3])

    counts = np.zeros(CLASSES, np.int64)
    totals = np.zeros(CLASSES)

    with tf.Session() as sess:
        while True:
            try:
                values, classes = sess.run([brightness, labels])
            except tf.errors.OutOfRangeError:
                break
            for value, label in zip(values, classes):
                counts[label] += 1
                totals[label] += value

    for label in range(CLASSES):
        mean = totals[label] / max(counts[label], 1)
        print(f"class {label}: {counts[label]} images, brightness {mean:.3f}")


if __name__ == "__main__":
    main()
