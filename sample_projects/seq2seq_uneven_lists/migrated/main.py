"""Shows the batches that the translation model is trained on."""
from __future__ import print_function

import tensorflow as tf

import data_utils
from vocab import PAD, Vocab

vocab = Vocab()
dataset = data_utils.get_batches("corpus.tsv", vocab, batch_size=2)

for epoch in range(2):
  tokens = 0
  for source, decoder_input, decoder_output in dataset:
    loss_weights = tf.cast(tf.not_equal(decoder_output, PAD), tf.float32)
    token_count = tf.reduce_sum(loss_weights)
    src, dec, count = source.numpy(), decoder_input.numpy(), token_count.numpy()
    tokens += int(count)
    if epoch == 0:
      for src_row, dec_row in zip(src, dec):
        print(vocab.decode(src_row), "->", vocab.decode(dec_row))
  print("epoch", epoch, "target tokens:", tokens)
