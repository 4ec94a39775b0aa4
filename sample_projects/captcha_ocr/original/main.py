import tensorflow as tf

import config
import dataset
from gen_captcha import decode, generate


def recognize(images):
    columns = tf.reduce_mean(images, reduction_indices=1)
    stripes = tf.reduce_mean(tf.reshape(columns, [-1, config.WIDTH // 2, 2]), 2)
    return tf.to_int32(tf.round(stripes * 255. / 15.))


if __name__ == '__main__':
    generate(['3a7f', 'hh42c', '9b2d', 'e5g6', '8c3a', 'd4f7', 'b6e29'])

    images, labels = dataset.load().make_one_shot_iterator().get_next()
    predictions = recognize(images)

    with tf.Session() as sess:
        try:
            while True:
                truth, guess = sess.run([labels, predictions])
                print('labels', truth.tolist())
                for expected, found in zip(truth, guess):
                    print('  %-5s read as %s' % (decode(expected), decode(found)))
        except tf.errors.OutOfRangeError:
            print('done')
