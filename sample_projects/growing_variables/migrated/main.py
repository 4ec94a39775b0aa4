"""Leader clustering: a point far from every centre becomes a new centre."""
import tensorflow as tf

from distances import squared_distances

RADIUS = 2.0
STREAM = [[0.5, 0.5], [5.0, 5.0], [4.5, 5.5], [-4.0, 1.0], [0.0, 1.0], [5.0, -3.0]]

centres = tf.Variable([[0.0, 0.0]], name="centres", shape=tf.TensorShape(None))
seen = tf.Variable(0, name="seen")


def nearest_and_count_point(point):
    point = tf.ensure_shape(tf.convert_to_tensor(point, tf.float32), [2])
    nearest = tf.sqrt(tf.reduce_min(squared_distances(centres, point)))
    count_point = seen.assign_add(1)
    return nearest, count_point


def add_centre(point):
    point = tf.ensure_shape(tf.convert_to_tensor(point, tf.float32), [2])
    # The table gains a row, so the new value has another shape.
    return centres.assign(tf.concat([centres, [point]], 0))


for p in STREAM:
    distance, n = [t.numpy() for t in nearest_and_count_point(p)]
    print("point %d is %.2f from a centre" % (n, distance))
    if distance > RADIUS:
        table = add_centre(p).numpy()
        print("  new centre; shape is now", table.shape)
print(centres.numpy().tolist())
