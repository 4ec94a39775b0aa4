"""Gives variables their first values, and gives them again."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Callable

import tensorflow as tf

from . import passes, store

__all__ = ["FirstValues"]


class FirstValues:
    """Of the variables that one function of a model makes."""

    def __init__(self, made_in: passes.Pass, loads: list[Callable[[], Any]]) -> None:
        named = {**made_in.store.locals, **made_in.store.variables}
        self._pairs = [(named[name], value) for name, value in made_in.first_values.items()]
        self._loads = loads  # from a checkpoint
        self._ranks: dict[tf.Variable, int] = {}  # a value that reads a variable has to wait for it
        self.tensors: list[tf.Tensor] = []  # for the trace to return
        self.compute: Callable[[], list[tf.Tensor]] = list
        handles = {id(outer): inner.op for outer, inner in made_in.root.captures}
        for variable, value in self._pairs:
            if tf.is_symbolic_tensor(value):
                needed = store.ancestors(value)
                earlier = (rank for v, rank in self._ranks.items() if handles.get(id(v.handle)) in needed)
                self._ranks[variable] = 1 + max(earlier, default=0)
                self.tensors.append(value)

    def assign(self, chosen: Iterable[tf.Variable] | None = None) -> None:
        """With no `chosen`, only those that still lack theirs, since a trace computes them."""
        wanted = set(self._ranks if chosen is None else chosen)
        for variable, value in self._pairs:
            if variable in wanted and variable not in self._ranks:
                variable.assign(value() if callable(value) else value)
        for rank in sorted({rank for variable, rank in self._ranks.items() if variable in wanted}):
            for (variable, its_rank), value in zip(self._ranks.items(), self.compute()):
                if its_rank == rank and variable in wanted:
                    variable.assign(value)

    def load(self) -> None:
        for load in self._loads:
            load()
