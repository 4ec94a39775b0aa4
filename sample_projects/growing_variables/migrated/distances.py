import tensorflow as tf


def squared_distances(points, point):
    return tf.reduce_sum(tf.math.squared_difference(points, point), axis=[1])
