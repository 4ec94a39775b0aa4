"""Leader clustering: a point far from every centre becomes a new centre."""
import tensorflow as tf

from distances import squared_distances

RADIUS = 2.0
STREAM = [[0.5, 0.5], [5.0, 5.0], [4.5, 5.5], [-4.0, 1.0], [0.0, 1.0], [5.0, -3.0]]

centres = tf.Variable([[0.0, 0.0]], name="centres")
seen = tf.Variable(0, name="seen")

point = tf.placeholder(tf.float32, [2], name="point")
nearest = tf.sqrt(tf.reduce_min(squared_distances(centres, point)))
count_point = tf.assign_add(seen, 1)
# The table gains a row, so the new value has another shape.
add_centre = tf.assign(centres, tf.concat([centres, [point]], 0), validate_shape=False)

with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for p in STREAM:
        distance, n = sess.run([nearest, count_point], feed_dict={point: p})
        print("point %d is %.2f from a centre" % (n, distance))
        if distance > RADIUS:
            table = sess.run(add_centre, feed_dict={point: p})
            print("  new centre; shape is now", table.shape)
    print(sess.run(centres).tolist())
