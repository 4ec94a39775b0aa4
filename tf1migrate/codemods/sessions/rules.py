"""The rules under which a lift is reported."""

from __future__ import annotations

from tf1migrate.core.rules import Rule

SESSIONS = Rule(
    "sessions",
    "Sessions, placeholders, iterators and training steps become eager code.",
    "A run computes what its fetches need, once, from its feeds and one element of each iterator. "
    "Each distinct run becomes a function that does the same, and variables are made once, outside it. "
    "A program is converted whole or not at all: half a conversion would only move the crash.",
    before="""\
x = tf.placeholder(tf.float32)
w = tf.Variable(2.0)
y = w * x
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    print(sess.run(y, {x: 3}))
""",
    after="""\
w = tf.Variable(2.0)


def y(x):
    x = tf.convert_to_tensor(x, tf.float32)
    return w * x


print(y(3).numpy())
""",
    recipe="The program runs as it is, on tf.compat.v1. To make it native, rework the line that the "
    "finding names, and run tf1migrate again.",
)

CHECKPOINTS = Rule(
    "checkpoints",
    "tf.train.Saver becomes a saver in tf1_support that keeps TF1's names.",
    "tf.train.Checkpoint keeps variables under other keys, and given a file that TF1 wrote may leave them "
    "unrestored without any error. The new saver reads and writes TF1's checkpoints as they are.",
    before='w = tf.Variable(1.0, name="w")\nsaver = tf.train.Saver()\nsaver.restore(sess, path)\n',
    after='w = tf.Variable(1.0, name="w")\nsaver = checkpoints.Saver({"w": w})\nsaver.restore(path)\n',
)
UNINITIALIZED = Rule(
    "uninitialized-variable",
    "A variable that was used without being initialized now has its first value.",
    "TF1 raised FailedPreconditionError when a run read a variable whose initializer had not run. "
    "In TF2 a variable has its value from the start.",
    before="v = tf.Variable(1.0)\nwith tf.Session() as sess:\n    print(sess.run(v))\n",
    after="v = tf.Variable(1.0)\nprint(v.numpy())\n",
)
