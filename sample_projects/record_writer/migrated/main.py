"""Converts sensor readings to sharded, compressed TFRecords."""
from __future__ import absolute_import
from __future__ import division
from __future__ import print_function

import os

from absl import app, flags, logging
import tensorflow as tf

import dataset_utils

flags.DEFINE_string('input_pattern', 'readings/*.csv', 'CSV files, one per station.')
flags.DEFINE_string('output_dir', 'records', 'Where the shards go.')
flags.DEFINE_integer('num_shards', 2, 'Number of shards.')
FLAGS = flags.FLAGS

LABELS = {'ok': 0, 'fault': 1}


def examples():
  for path in sorted(tf.io.gfile.glob(FLAGS.input_pattern)):
    logging.info('Reading %s', path)
    station = os.path.splitext(os.path.basename(path))[0]
    with tf.io.gfile.GFile(path, 'r') as f:
      for line in f:
        fields = line.strip().split(',')
        if fields[0] not in LABELS:
          logging.warning('Skipping a row labelled %r', fields[0])
          continue
        yield dataset_utils.to_example(station, LABELS[fields[0]], [float(x) for x in fields[1:]])


def main(_):
  if tf.io.gfile.exists(FLAGS.output_dir):
    tf.io.gfile.rmtree(FLAGS.output_dir)
  tf.io.gfile.makedirs(FLAGS.output_dir)

  options = tf.io.TFRecordOptions('GZIP')
  paths = [os.path.join(FLAGS.output_dir, 'train-%05d-of-%05d' % (shard, FLAGS.num_shards))
           for shard in range(FLAGS.num_shards)]
  writers = [tf.io.TFRecordWriter(path, options) for path in paths]
  for index, example in enumerate(examples()):
    writers[index % FLAGS.num_shards].write(example.SerializeToString())
  for writer in writers:
    writer.close()

  for path in paths:
    print(os.path.basename(path))
    for station, label, signal in dataset_utils.read_back(path, options):
      print(' ', station, label, signal.tolist())


if __name__ == '__main__':
  logging.set_verbosity(logging.INFO)
  app.run(main, flags_parser=lambda argv: flags.FLAGS(argv, known_only=True))
