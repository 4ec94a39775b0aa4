"""Stands for `tf.contrib.rnn` where a program takes it as a value, as in `getattr(tf.contrib.rnn, name)`."""

import tensorflow as tf

from .rnn import *  # noqa: F403
from .rnn_base import LayerRNNCell, LSTMStateTuple, RNNCell  # noqa: F401
from .rnn_block import *  # noqa: F403
from .rnn_cells import *  # noqa: F403
from .rnn_lstms import *  # noqa: F403
from .rnn_wrappers import *  # noqa: F403

BasicLSTMCell = tf.compat.v1.nn.rnn_cell.BasicLSTMCell
BasicRNNCell = tf.compat.v1.nn.rnn_cell.BasicRNNCell
DeviceWrapper = tf.compat.v1.nn.rnn_cell.DeviceWrapper
DropoutWrapper = tf.compat.v1.nn.rnn_cell.DropoutWrapper
GRUCell = tf.compat.v1.nn.rnn_cell.GRUCell
LSTMCell = tf.compat.v1.nn.rnn_cell.LSTMCell
MultiRNNCell = tf.compat.v1.nn.rnn_cell.MultiRNNCell
ResidualWrapper = tf.compat.v1.nn.rnn_cell.ResidualWrapper
static_bidirectional_rnn = tf.compat.v1.nn.static_bidirectional_rnn
static_rnn = tf.compat.v1.nn.static_rnn
static_state_saving_rnn = tf.compat.v1.nn.static_state_saving_rnn
