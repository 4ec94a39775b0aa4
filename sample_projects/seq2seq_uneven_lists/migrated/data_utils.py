import tensorflow as tf

from vocab import EOS, GO


def add_markers(source, target):
  decoder_input = tf.concat([[GO], target], 0)
  decoder_output = tf.concat([target, [EOS]], 0)
  return source, decoder_input, decoder_output


def get_batches(path, vocab, batch_size):
  with open(path) as f:
    pairs = [line.rstrip("\n").split("\t") for line in f]
  # One list of ids per sentence; the sentences differ in length.
  sources = [[vocab.index(word) for word in source.split()] for source, _ in pairs]
  targets = [[vocab.index(word) for word in target.split()] for _, target in pairs]

  dataset = tf.data.Dataset.from_tensor_slices((tf.ragged.constant(sources, ragged_rank=1), tf.ragged.constant(targets, ragged_rank=1)))
  dataset = dataset.map(add_markers)
  return dataset.padded_batch(batch_size, padded_shapes=([None], [None], [None]))
