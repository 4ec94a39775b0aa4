import tensorflow as tf


def squared_distances(points, point):
    return tf.reduce_sum(tf.squared_difference(points, point), reduction_indices=[1])
