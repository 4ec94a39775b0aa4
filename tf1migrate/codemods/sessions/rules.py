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
    "tf.train.Saver becomes tf.train.Checkpoint.",
    "A Checkpoint keeps variables under other keys than a Saver did. Given a file that TF1 wrote, it may "
    "leave variables unrestored without any error.",
    before="saver = tf.train.Saver()\nsaver.restore(sess, path)\n",
    after="saver = tf.train.Checkpoint(w=w, b=b)\nsaver.restore(path).expect_partial()\n",
    recipe="With no checkpoints from TF1, there is nothing to do. Otherwise convert each once: list its "
    "names with tf.train.list_variables(path), call the model so that its layers are built, set each "
    "variable with variable.assign(tf.train.load_variable(path, name)), and save again.",
)

UNINITIALIZED = Rule(
    "uninitialized-variable",
    "A variable that was used without being initialized now has its first value.",
    "TF1 raised FailedPreconditionError when a run read a variable whose initializer had not run. "
    "In TF2 a variable has its value from the start.",
    before="v = tf.Variable(1.0)\nwith tf.Session() as sess:\n    print(sess.run(v))\n",
    after="v = tf.Variable(1.0)\nprint(v.numpy())\n",
)
