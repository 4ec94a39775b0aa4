"""Traces the functions of a model once to define it, and again for each set of steps that is called."""

from __future__ import annotations

import contextlib
import inspect
import itertools
import threading
import types
from collections import Counter
from collections.abc import Hashable, Iterator
from typing import Any, Callable, NamedTuple

import tensorflow as tf

from . import first_values, inputs, objects, passes, replays, store, variables

__all__ = ["Model", "Result", "computed"]

_COMPUTED = (tf.Tensor, tf.Operation, tf.SparseTensor, tf.IndexedSlices, tf.RaggedTensor)
_CHANGED = "the model came out differently when it was traced again: something that it reads has changed"


class Result:
    """What code outside a model holds for one of its tensors."""

    def __init__(self, model: Model) -> None:
        self.model = model


class _Part:
    """A function that was given to `steps.define`."""

    def __init__(self, build: Callable[..., Any], args: tuple[Any, ...]) -> None:
        self.build, self.args = build, objects.copied(args, in_full=args)
        self.draws = replays.Draws()
        self.faces: list[Any] = []  # what the caller holds for each value that it leaves behind
        self.first_values: first_values.FirstValues
        self.defined_in: passes.Pass  # later parts may rewrite its loops, for their gradients
        self._as_found = objects.copier()

    def remember(self, value: Any) -> Any:
        self._as_found(value)
        return value

    def run(self, current: passes.Pass, args: tuple[Any, ...]) -> tuple[Any, list[Any]]:
        """Its result, and the values that it leaves behind."""
        names = inspect.getfullargspec(self.build).kwonlyargs
        result = self.build(*args, **{name: inputs.Argument(name, current.arguments) for name in names})
        hidden = [what for what in current.actions.values() if isinstance(what, tf.Operation)]
        left = objects.leaves((args, result, hidden, current.at_start))
        return result, [leaf for leaf in left if _is_of_a_trace(leaf) and not current.knows(leaf)]

    def run_again(self, current: passes.Pass) -> None:
        copy, made = objects.copier(), len(current.first_values)
        current.shared = lambda value: copy(self._as_found(value))
        with replays.silence(), self.draws.again():
            _, left = self.run(current, objects.copied(self.args, current.own))
        if len(left) != len(self.faces) or len(current.first_values) != made:
            raise RuntimeError(_CHANGED)
        for face, own in zip(self.faces, left):
            current.link(face, own)
        for scope in self.defined_in.entered_later:  # they take up names, as they did in TF1
            with variables.variable_scope(scope):
                pass


class _Plan(NamedTuple):
    actions: list[Any]  # what runs first
    function: Callable[[Any], list[Any]] | None  # None if that is all
    signature: dict[str, Any]


class Model:
    def __init__(self, kept: store.Store) -> None:
        self._store = kept
        self._parts: list[_Part] = []
        self._held: dict[Any, Any] = {}
        self._plans: dict[Hashable, _Plan] = {}
        self._starts: list[Any] = []  # the steps that run before any other
        self._started = 0
        self.seed: int | None = None
        self._streams_begun: Counter[int] = Counter()  # see `steps.seeded`
        self._lock = threading.RLock()
        self._latest: passes.Pass  # the last one that defined a part, and so ran them all
        self.around_step: Any = None  # is given what a caller wants, and the function that computes it
        self.steps_computed = 0
        self.is_empty = True
        self.is_dropped = False  # by `steps.reset`
        self.base, self.rank, self.derived = self, 0, 0  # see `derived`

    def define(
        self, build: Callable[..., Any], args: tuple[Any, ...], kind: type[Result], builds: bool = True
    ) -> Any:
        part, results = _Part(build, args), []

        def body(given: Any) -> list[Any]:
            tf.random.set_seed(self.seed)
            with self._replayed(self._parts, given, Counter()) as current:
                loads, current.shared = len(current.on_start), part.remember
                live = objects.replaced(args, current.own)
                try:
                    with part.draws:
                        result, left = part.run(current, live)
                    for own in left:
                        part.faces.append(kind(self) if isinstance(own, _COMPUTED) else own)
                        current.link(part.faces[-1], own)
                finally:
                    objects.replaced(live, current.face)
                results.append(objects.replaced(result, current.face))
            part.first_values = first_values.FirstValues(current, current.on_start[loads:])
            part.defined_in = self._latest = self._store.latest = current
            return part.first_values.tensors

        with self._lock:
            function = passes.traced(body, {})
            part.first_values.compute = lambda: function({})
            part.first_values.assign()
            part.first_values.load()
            self._parts.append(part)
            self.is_empty &= not builds
            self._starts = list(map(self._latest.face, self._latest.at_start))
        return results[0]

    def compute(self, steps: tuple[Any, ...], given: dict[str, Any]) -> list[Any]:
        with self._lock:
            for start in self._starts[self._started :]:
                self._compute((start,), {}, is_input=True)
                self._started += 1
        return self._compute(steps, self._by_leaf(given), is_input=False)

    def initialize(self, chosen: list[tf.Variable]) -> None:
        may_load = self._store.variables.values() if self._store.latest.on_start else ()
        others = {variable: variable.read_value() for variable in set(may_load).difference(chosen)}
        for part in self._parts:
            part.first_values.assign(chosen)
            part.first_values.load()
        for variable, value in others.items():
            variable.assign(value)

    def restart(self) -> None:
        self._started = 0
        if self.seed is not None:
            tf.random.set_seed(self.seed)

    def traced(self, step: Result) -> Any:
        return self._latest.own(step)

    def keyword_of(self, face: Any) -> str:
        wanted = list(map(id, map(self._latest.own, tf.nest.flatten(face))))
        declared = self._latest.arguments.declared.items()
        return next(key for key, one in declared if list(map(id, tf.nest.flatten(one.like))) == wanted)

    def _by_leaf(self, given: dict[str, Any]) -> dict[str, Any]:
        declared = self._latest.arguments.declared
        if unknown := given.keys() - declared.keys():
            raise TypeError(f"the model has no input {min(unknown)!r}; it has {', '.join(declared)}")
        pairs = (zip(declared[key].leaves, declared[key].values(value)) for key, value in given.items())
        return dict(itertools.chain.from_iterable(pairs))

    def _compute(self, steps: tuple[Any, ...], given: dict[str, Any], is_input: bool) -> list[Any]:
        key = (steps, frozenset(given))
        with self._lock:
            plan = self._plans[key] = self._plans.get(key) or self._plan(steps, given, is_input)
        for action in plan.actions:
            if isinstance(action, Result):
                self._compute((action,), given, is_input=True)
            else:
                action()
        if plan.function is None:
            return [None] * len(steps)
        values = {name: inputs.converted(given[name], spec, name) for name, spec in plan.signature.items()}
        self.steps_computed += not is_input
        return plan.function(values)

    def _plan(self, steps: tuple[Any, ...], given: dict[str, Any], is_input: bool) -> _Plan:
        latest = self._latest
        if any(step.model is not self for step in steps):
            raise ValueError("these steps belong to different stores")
        defined = list(map(latest.own, steps))
        needed = store.ancestors(defined)
        actions = [latest.face(what) for marker, what in latest.actions.items() if marker in needed]
        if all(operation.type == "NoOp" for operation in needed):
            return _Plan(actions, None, {})
        likes = {name: latest.arguments.declared[name].like for name in given}
        signature = {n: inputs.spec_of(like) for n, like in likes.items() if needed & store.operations(like)}
        last = max(n for n, part in enumerate(self._parts) if set(map(id, steps)) & set(map(id, part.faces)))

        def body(given: Any) -> list[Any]:
            # Each function would draw the same stream. Datasets keep theirs, so that a split stays one.
            seed, number = self.seed, len(self._plans)
            tf.random.set_seed(seed if seed is None or is_input else store.Seeds.of_function(seed, number))
            begun: Counter[int] = Counter() if is_input else self._streams_begun
            with self._replayed(self._parts[: last + 1], given, begun) as current:
                results = list(map(current.own, steps))
            begun.update(current.streams_for(results))
            _check(current, results, list(map(self._parts[last].defined_in.own, steps)))
            return results

        return _Plan(actions, passes.traced(body, signature), signature)

    @contextlib.contextmanager
    def _replayed(
        self, parts: list[_Part], given: dict[str, Any], begun: Counter[int]
    ) -> Iterator[passes.Pass]:
        with self._new_pass(given) as current:
            current.streams_begun = begun
            try:
                for part in parts:
                    part.run_again(current)
                yield current
            finally:
                current.leave_scopes()

    def _new_pass(self, given: dict[str, Any]) -> passes.Pass:
        return passes.Pass(self._store, given, self._held)


def computed(steps: tuple[Result, ...], given: dict[str, Any]) -> list[Any]:
    """A derived model asks the earlier ones for their share."""
    last = max((step.model for step in steps), key=lambda model: model.rank, default=None)
    return last.compute(steps, given) if last else []


def _check(current: passes.Pass, results: list[Any], defined: list[Any]) -> None:
    """Raise unless this trace computes what the defining one did, and from what the step is given."""
    needed = store.ancestors(results)
    for tensor in current.arguments.replaced:
        if any(tensor is result for result in results) or not needed.isdisjoint(tensor.consumers()):
            raise RuntimeError(
                f"this step is given a value for {tensor.name}, but also needs the computed one"
            )
    if not current.arguments.stand_ins and passes.fingerprint(results) != passes.fingerprint(defined):
        raise RuntimeError(_CHANGED)


def _is_of_a_trace(leaf: Any) -> bool:
    """Whether it may be a tensor or hold one, as an optimizer does."""
    if isinstance(leaf, (Result, tf.DType, tf.TensorShape)):
        return False
    is_of_a_library = any(kind.__module__.startswith(objects.LIBRARIES) for kind in type(leaf).__mro__)
    return is_of_a_library or isinstance(leaf, types.FunctionType)
