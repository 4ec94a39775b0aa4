"""Converts sensor readings to sharded, compressed TFRecords."""
from __future__ import absolute_import
from __future__ import division
from __future__ import print_function

import os

import tensorflow as tf

import dataset_utils

flags = tf.app.flags
flags.DEFINE_string('input_pattern', 'readings/*.csv', 'CSV files, one per station.')
flags.DEFINE_string('output_dir', 'records', 'Where the shards go.')
flags.DEFINE_integer('num_shards', 2, 'Number of shards.')
FLAGS = flags.FLAGS

LABELS = {'ok': 0, 'fault': 1}


def examples():
  for path in sorted(tf.gfile.Glob(FLAGS.input_pattern)):
    tf.logging.info('Reading %s', path)
    station = os.path.splitext(os.path.basename(path))[0]
    with tf.gfile.GFile(path, 'r') as f:
      for line in f:
        fields = line.strip().split(',')
        if fields[0] not in LABELS:
          tf.logging.warn('Skipping a row labelled %r', fields[0])
          continue
        yield dataset_utils.to_example(station, LABELS[fields[0]], [float(x) for x in fields[1:]])


def main(_):
  if tf.gfile.Exists(FLAGS.output_dir):
    tf.gfile.DeleteRecursively(FLAGS.output_dir)
  tf.gfile.MakeDirs(FLAGS.output_dir)

  options = tf.python_io.TFRecordOptions(tf.python_io.TFRecordCompressionType.GZIP)
  paths = [os.path.join(FLAGS.output_dir, 'train-%05d-of-%05d' % (shard, FLAGS.num_shards))
           for shard in range(FLAGS.num_shards)]
  writers = [tf.python_io.TFRecordWriter(path, options) for path in paths]
  for index, example in enumerate(examples()):
    writers[index % FLAGS.num_shards].write(example.SerializeToString())
  for writer in writers:
    writer.close()

  for path in paths:
    print(os.path.basename(path))
    for station, label, signal in dataset_utils.read_back(path, options):
      print(' ', station, label, signal.tolist())


if __name__ == '__main__':
  tf.logging.set_verbosity(tf.logging.INFO)
  tf.app.run()
