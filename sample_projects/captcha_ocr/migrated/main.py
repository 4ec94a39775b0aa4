import tensorflow as tf

import config
import dataset
from gen_captcha import decode, generate


def recognize(images):
    columns = tf.reduce_mean(images, axis=1)
    stripes = tf.reduce_mean(tf.reshape(columns, [-1, config.WIDTH // 2, 2]), 2)
    return tf.cast(tf.round(stripes * 255. / 15.), tf.int32)


if __name__ == '__main__':
    generate(['3a7f', 'hh42c', '9b2d', 'e5g6', '8c3a', 'd4f7', 'b6e29'])

    batches = dataset.load()

    for images, labels in batches:
        predictions = recognize(images)
        truth, guess = labels.numpy(), predictions.numpy()
        print('labels', truth.tolist())
        for expected, found in zip(truth, guess):
            print('  %-5s read as %s' % (decode(expected), decode(found)))
    print('done')
