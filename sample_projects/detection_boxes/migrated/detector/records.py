import json

import tensorflow as tf


def convert(annotation_path, record_path):
    with tf.io.gfile.GFile(annotation_path) as f:
        images = json.load(f)
    with tf.io.TFRecordWriter(record_path) as writer:
        for image in images:
            example = tf.train.Example()
            feature = example.features.feature
            feature['image/filename'].bytes_list.value.append(image['file'].encode())
            for label, *box in image['objects']:
                feature['image/object/label'].int64_list.value.append(label)
                feature['image/object/bbox'].float_list.value.extend(box)
            writer.write(example.SerializeToString())
