"""The names under which a trace has the tensors that TF1's graph had."""

from __future__ import annotations

import ast
import re

from tf1migrate.analysis.origins import given, last_word, text_of
from tf1migrate.analysis.points_to.tensorflow import PLACEHOLDERS
from tf1migrate.codemods.store.drivers.draft import Draft

# The result of each has the name that the call is given, in TF2 as in TF1.
_NAMING = (
    *("identity", "constant", "reshape", "squeeze", "expand_dims", "concat", "transpose", "linalg.matmul"),
    *("nn.softmax", "nn.relu", "nn.bias_add", "math.sigmoid", "math.tanh", "math.argmax", "math.equal"),
    *("math.add", "math.add_n", "math.subtract", "math.multiply", "math.reduce_mean", "math.reduce_sum"),
)
# Only a model's own calls make operations of these names, so they are numbered as they were.
_DEFAULT_NAMES = ("ArgMax", "Sigmoid", "Softmax", "Tanh")
# TensorFlow starts names with these, though the source need not spell them.
_UNSPELLED = {
    *("add", "sub", "mul", "div", "truediv", "floordiv", "mod", "pow", "neg", "matmul", "and", "or", "xor"),
    *("strided", "slice", "packed", "gradients", "save", "init", "global", "step", "group", "deps", "rnn"),
    *("bidirectional", "while", "decoder", "loss", "total", "mean", "power", "beta", "ones", "zeros", "map"),
    *("logistic", "norm", "normalization", "random", "embedding", "lookup", "conv", "cell", "train"),
}


def given_names(draft: Draft) -> set[str]:
    """The last parts of the names that the program gives to tensors."""
    named = {text_of(given(call, 1, "name")) for call in draft.roles.calls_of("identity")}
    named |= {text_of(given(call, 2, "name")) for call in draft.roles.calls_of(*PLACEHOLDERS[:2])}
    named |= {text_of(given(call, -1, "name")) for call in draft.roles.calls_of(*_NAMING)}
    return {name.rpartition("/")[2] for name in named if name}


def kept_names(draft: Draft) -> set[str]:
    return given_names(draft).union(_DEFAULT_NAMES)


def is_kept(name: str | None, known: set[str]) -> bool:
    return (name or "").removesuffix(":0").rpartition("/")[2] in known


def may_be_given(draft: Draft, name: str) -> bool:
    """False if its first part has a word that is in no text, class or call of these programs."""
    first = re.split("[/:]", name)[0]
    if first[:1].isupper():  # it may be the type of an operation
        return True
    nodes = draft.roles.nodes
    texts = (text_of(node) or getattr(node, "name", None) or "" for node in nodes)
    called = (last_word(node.func) for node in nodes if isinstance(node, ast.Call))
    spelled = " ".join([*texts, *called]).lower()
    return all(word in _UNSPELLED or word in spelled for word in re.findall("[a-z]+", first.lower()))
