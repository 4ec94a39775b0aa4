"""Helpers for building and reading back tf.train.Example protos."""
import numpy as np
import tensorflow as tf


def bytes_feature(value):
  return tf.train.Feature(bytes_list=tf.train.BytesList(value=[tf.compat.as_bytes(value)]))


def int64_feature(value):
  return tf.train.Feature(int64_list=tf.train.Int64List(value=[value]))


def to_example(station, label, samples):
  signal = np.array(samples, dtype=float)
  return tf.train.Example(features=tf.train.Features(feature={
      'station': bytes_feature(station),
      'label': int64_feature(label),
      'signal': bytes_feature(signal.tobytes()),
  }))


def read_back(path, options):
  for record in tf.data.TFRecordDataset(
      path, compression_type=tf.io.TFRecordOptions.get_compression_type_string(options)).as_numpy_iterator():
    feature = tf.train.Example.FromString(record).features.feature
    signal = np.frombuffer(feature['signal'].bytes_list.value[0], dtype=np.float64).copy()
    yield feature['station'].bytes_list.value[0].decode(), feature['label'].int64_list.value[0], signal
