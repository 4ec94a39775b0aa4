"""Stands for `tf.contrib.seq2seq` where a program takes it as a value, as `getattr` does."""

from .seq2seq import *  # noqa: F403
from .seq2seq_attention import *  # noqa: F403
from .seq2seq_beams import *  # noqa: F403
from .seq2seq_helpers import *  # noqa: F403
from .seq2seq_loss import *  # noqa: F403
from .seq2seq_monotonic import *  # noqa: F403
from .seq2seq_search import *  # noqa: F403
from .seq2seq_wrapper import *  # noqa: F403
