"""An example of each obstacle, for `tf1migrate explain`. Each follows the lines of `START`."""

from __future__ import annotations

from tf1migrate.codemods.sessions.obstacles import Obstacle

START = """\
x = tf.placeholder(tf.float32, [None, 2])
w = tf.Variable(1.0, name="w")
sess = tf.Session()
sess.run(tf.global_variables_initializer())
"""

EXAMPLES = {
    Obstacle.UNFOLLOWED_CODE: """\
from elsewhere import model  # its source is not in the project
print(sess.run(model(x), {x: [[1, 2]]}))
""",
    Obstacle.GRAPH_ONLY_CALL: """\
print(sess.run(tf.get_default_graph().get_tensor_by_name("w:0")))
""",
    Obstacle.UNSUPPORTED_ARGUMENT: """\
v = tf.get_variable("v", [8, 2], partitioner=tf.fixed_size_partitioner(2))
sess.run(v.initializer)
""",
    Obstacle.SESSION_SETUP: """\
with tf.train.MonitoredSession(hooks=[make_hook()]) as monitored:
    print(monitored.run(w))
""",
    Obstacle.FEEDS: """\
inputs = [tf.placeholder(tf.float32) for _ in range(int(input()))]  # how many are there?
print(sess.run(tf.add_n(inputs), {each: 1 for each in inputs}))
""",
    Obstacle.FETCHES: """\
print(sess.run(input()))  # any tensor, by its name
""",
    Obstacle.ITERATORS: """\
handle = tf.placeholder(tf.string)
item = tf.data.Iterator.from_string_handle(handle, tf.int64).get_next()
print(sess.run(item, {handle: input()}))  # which dataset does it read?
""",
    Obstacle.LINE_VARIES: """\
y = x
for _ in range(3):
    y = y * w  # the graph grows between runs
    print(sess.run(y, {x: [[1, 2]]}))
""",
    Obstacle.BUILD_TIME_VALUE: """\
try:
    print(sess.run(x * w, {x: [1, 2, 3]}))
except ValueError:  # a Session checks the shape of a feed, and eager code raises another error
    print("wrong shape")
""",
    Obstacle.STATIC_SHAPE: """\
y = x * (2 if x.shape.as_list()[0] is None else 3)  # an eager tensor has no None in its shape
print(sess.run(y, {x: [[1, 2]]}))
""",
    Obstacle.MODEL_FUNCTION: """\
def layer(inputs):
    scale = tf.Variable(2.0)  # each call would make it again
    return scale * inputs

y = layer(x)
sess.run(tf.global_variables_initializer())
print(sess.run(y, {x: [[1, 2]]}))
""",
    Obstacle.VARIABLE_CREATION: """\
v = tf.get_variable("v", [2], initializer=make_initializer())  # a value, or a function?
print(sess.run(v))
""",
    Obstacle.VARIABLE_NAMES: """\
print(sess.run(w), tf.get_variable_scope().name, tf.Variable(2.0).op.name)  # TF2's names differ
""",
    Obstacle.REINITIALIZATION: """\
y = tf.layers.dense(x, 1)
for attempt in range(3):
    sess.run(tf.global_variables_initializer())  # draws the layer's weights again
    print(sess.run(y, {x: [[1, 2]]}))
""",
    Obstacle.CHECKPOINT_CONTENTS: """\
v = tf.Variable(2.0, name=input())  # its key in the checkpoint
tf.train.Saver().restore(sess, "model")
""",
    Obstacle.META_GRAPH: """\
tf.train.Saver().save(sess, "model")

def load():
    return tf.train.import_meta_graph("model.meta")
""",
    Obstacle.RANDOM_STREAMS: """\
a, b = tf.random_uniform([], seed=1), tf.random_uniform([], seed=1)  # equal in TF1
print(sess.run(a), sess.run(b))
""",
    Obstacle.GRADIENTS: """\
slope, = tf.gradients(w * w * w, w)
print(sess.run(tf.gradients(slope, w)))  # a gradient of a gradient
""",
    Obstacle.LAYERS: """\
y = tf.keras.layers.Dense(1, activation="hard_sigmoid")(x)  # Keras has changed its slope
print(sess.run(y, {x: [[1, 2]]}))
""",
    Obstacle.SUMMARIES: """\
writer = tf.summary.FileWriter("logs")
writer.add_summary(read_summary(), 0)  # it is not known what is in it
print(sess.run(w))
""",
    Obstacle.MIXED_STATEMENT: """\
y = x * w
print(y == w)  # `y` has a value only during a run, and this line is outside any
print(sess.run(y, {x: [[1, 2]]}))
""",
    Obstacle.OUT_OF_SCOPE: """\
def show(fetch, feeds):
    print(sess.run(fetch, feeds))  # the code that computes `fetch` is out of sight

show(w + 1, {})
show(x * w, {x: [[1, 2]]})
""",
    Obstacle.FUNCTION_SIGNATURE: """\
def show(sess, **options):  # it would have to lose `sess`
    print(sess.run(w), options)

show(sess, end="")
""",
    Obstacle.SHARED_CODE: """\
y = x * w
if y == w:
    y = y + 1  # no run gets here, and the line needs `y` to stay part of a graph
print(sess.run(y, {x: [[1, 2]]}))
""",
    Obstacle.TEST_CASE: """\
class ModelTest(tf.test.TestCase):
    def test_weight(self):
        self.assertEqual(sess.run(w), 1.0)
""",
    Obstacle.TOO_LARGE: """\
import model  # a module of the project, with many thousands of lines that build graphs
print(sess.run(model.build(x), {x: [[1, 2]]}))
""",
}
