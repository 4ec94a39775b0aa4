"""Shows the batches that the translation model is trained on."""
from __future__ import print_function

import tensorflow as tf

import data_utils
from vocab import PAD, Vocab

vocab = Vocab()
iterator = data_utils.get_batches("corpus.tsv", vocab, batch_size=2).make_initializable_iterator()
source, decoder_input, decoder_output = iterator.get_next()
loss_weights = tf.to_float(tf.not_equal(decoder_output, PAD))
token_count = tf.reduce_sum(loss_weights)

with tf.Session() as sess:
  for epoch in range(2):
    sess.run(iterator.initializer)
    tokens = 0
    while True:
      try:
        src, dec, count = sess.run([source, decoder_input, token_count])
      except tf.errors.OutOfRangeError:
        break
      tokens += int(count)
      if epoch == 0:
        for src_row, dec_row in zip(src, dec):
          print(vocab.decode(src_row), "->", vocab.decode(dec_row))
    print("epoch", epoch, "target tokens:", tokens)
