"""Steps that a loop of the driver computes from other steps, and which do not join the model.

    for batch in batches:
        best = derived.define(lambda logits: tf.argmax(logits, 1), logits)
        print(best(x=batch))

With `steps.define`, each round would trace the model again, and all the rounds before it.
"""

from __future__ import annotations

import itertools
from typing import Any, Callable

import tensorflow as tf

from . import inputs, models, passes, steps, store

__all__ = ["define"]

_ranks = itertools.count(1)


def define(build: Callable[..., Any], *args: Any) -> Any:
    """As `steps.define`, for code with no state and no input. Model code cannot use its results."""
    kept = store.default()
    base = kept.model = kept.model or models.Model(kept)
    latest = kept.latest
    try:
        return _Model(kept, base).define(build, args, steps.Step)
    finally:
        kept.latest = latest


class _Model(models.Model):
    """A small model whose inputs are the steps that it reads."""

    _latest: _Pass

    def __init__(self, variables: store.Store, base: models.Model) -> None:
        super().__init__(variables)
        self.base, self.rank = base, next(_ranks)
        self.outer = variables.latest
        base.derived += 1
        self.seed = None if base.seed is None else hash((base.seed, base.derived))

    def compute(self, wanted: tuple[Any, ...], given: dict[str, Any]) -> list[Any]:
        """All that it reads is computed at once with the other steps, so that they see the same draws."""
        own = tuple(step for step in wanted if step.model is self)
        needed = store.ancestors(list(map(self._latest.own, own)))
        sources = [s for s in self._latest.sources if needed & store.operations(self._latest.own(s))]
        others = tuple(dict.fromkeys([*(step for step in wanted if step.model is not self), *sources]))
        values = dict(zip(others, models.computed(others, given)))
        fed = {
            _keyword(step, number): leaf
            for step in sources
            for number, leaf in enumerate(_leaves(True if values[step] is None else values[step]))
        }
        values.update(zip(own, super().compute(own, fed)))
        return [values[step] for step in wanted]

    def _new_pass(self, given: dict[str, Any]) -> passes.Pass:
        return _Pass(self.outer, given)


class _Pass(passes.Pass):
    def __init__(self, outer: store.Pass, given: dict[str, Any]) -> None:
        super().__init__(outer.store, given, {})
        self.sources: list[Any] = []
        self._model_pass, self.scope, self.seen = outer, outer.scope, dict(outer.seen)

    def collection(self, key: Any) -> list[Any]:
        return list(self._model_pass.collection(key))

    def own(self, face: Any) -> Any:
        if isinstance(face, steps.Step) and super().own(face) is face:
            with self.root.as_default(), tf.control_dependencies(None):
                self.link(face, self._input_for(face))
            self.sources.append(face)
        return super().own(face)

    def _input_for(self, step: Any) -> Any:
        def declared(number: int, dtype: tf.DType, shape: Any) -> Any:
            return inputs.tensor(inputs.Argument(_keyword(step, number), self.arguments), dtype, shape)

        like = step.model.traced(step)
        if isinstance(like, tf.Operation):
            return tf.group(declared(0, tf.bool, []))
        leaves = [declared(number, leaf.dtype, leaf.shape) for number, leaf in enumerate(_leaves(like))]
        return tf.nest.pack_sequence_as(like, leaves, expand_composites=True)


def _keyword(step: Any, number: int) -> str:
    return f"step_{id(step)}_{number}"


def _leaves(value: Any) -> list[Any]:
    return tf.nest.flatten(value, expand_composites=True)
