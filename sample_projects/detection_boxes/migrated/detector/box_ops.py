import tensorflow as tf


def area(boxes):
    """Areas of boxes given as [..., (ymin, xmin, ymax, xmax)]."""
    with tf.name_scope('area'):
        ymin, xmin, ymax, xmax = tf.unstack(boxes, num=4, axis=-1)
        return (ymax - ymin) * (xmax - xmin)
