"""Look up TensorFlow 1 symbols."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum


class Kind(Enum):
    HOST = "host"  # plain Python that makes no tensor: files, flags, protos, dtypes, feature specs
    PURE = "pure"  # tensors from tensors, the same eagerly as in a graph
    RANDOM = "random"  # as PURE, but a new draw at each run
    EFFECT = "effect"  # works eagerly, but when it runs matters: assign, py_func, print, assertions
    STATE = "state"  # works eagerly, and makes something that lasts: variables, tables, datasets, optimizers
    GRAPH = "graph"  # raises or changes meaning under eager execution
    GONE = "gone"  # no form of it runs on TF2


@dataclass(frozen=True)
class Symbol:
    name: str  # one spelling for all aliases, without "tensorflow.": "random.normal"
    kind: Kind
    parameters: tuple[str, ...] | None  # TF1's, in order, without `self`; None if it is not callable


def tf1_name(full_name: str) -> str | None:
    """`tensorflow.compat.v1.nn.relu` and `tensorflow.nn.relu` are both `nn.relu`."""
    for prefix in ("tensorflow.compat.v1.", "tensorflow."):
        if full_name.startswith(prefix):
            return full_name[len(prefix) :]
    return None


def lookup(name: str) -> Symbol | None:
    """The symbol with this TF1 name, under any of its aliases."""
    return None
