"""Model code as functions: each tensor that it leaves behind becomes a step, which computes it when called.

    def build(*, x):
        x = inputs.tensor(x, tf.float32, [None, 3])
        loss = ...
        return loss, optimizer.minimize(loss)

    loss, train = steps.define(build)
    loss(x=batch)
    steps.together([loss, train])(x=batch)

Each set of steps that is called together is one `tf.function`. Tracing it runs `build` again, over the same
variables and on copies of its arguments.
"""

from __future__ import annotations

import collections
import contextlib
import weakref
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, Callable

import tensorflow as tf

from . import inputs, models, objects, passes, replays, store, variables

__all__ = [
    "define",
    "initialize",
    "keyword",
    "lazy",
    "once",
    "reset",
    "restart",
    "scope",
    "seeded",
    "set_seed",
    "shared",
    "tensors",
    "together",
    "variables_named",
]

SparseValue = collections.namedtuple("SparseTensorValue", "indices values dense_shape")  # type: ignore[name-match]
SlicesValue = collections.namedtuple("IndexedSlicesValue", "values indices dense_shape")  # type: ignore[name-match]

_read: dict[tuple[int, str], Any] = {}  # see `lazy`


class Step(models.Result):
    """One result of a model. It takes the model's inputs by keyword, and gives NumPy values."""

    def __call__(self, /, **given: Any) -> Any:
        return together(self)(**given)


def define(build: Callable[..., Any], *args: Any) -> Any:
    """Trace `build(*args)`, which makes its variables. Its keyword-only parameters are the model's inputs.

    In what it returns and in what it stores on `args`, steps take the place of tensors. Steps in `args`
    are tensors again while it runs.
    """
    is_unplaced = store.default() is store.Store.first and _model().is_empty
    given = (leaf.model for leaf in (objects.leaves(args) if is_unplaced else ()) if isinstance(leaf, Step))
    # Outside any store's block, what is computed from a step joins that step's model.
    model = next((model for model in given if not model.is_dropped), None) or _model()
    return model.define(build, args, Step)


@contextlib.contextmanager
def scope(make: Callable[..., Any], *args: Any) -> Iterator[Any]:
    """A block of the driver in which `define` builds within the scope `make(*args)`."""

    def enter(*args: Any) -> Any:
        passes.current().scopes.append(entered := contextlib.ExitStack())
        return entered.enter_context(make(*args))

    model = _model()
    value = model.define(enter, args, Step, builds=False)
    try:
        yield value
    finally:
        model.define(lambda: passes.current().scopes.pop().close(), (), Step, builds=False)


def lazy(owner: Any, name: str) -> Any:
    """The steps of a property that builds its tensors when it is first read."""
    key = id(owner), name
    if key not in _read:
        _read[key] = define(lambda owner: getattr(owner, name), owner)
        weakref.finalize(owner, _read.pop, key)
    return _read[key]


def together(wanted: Any) -> Callable[..., Any]:
    """One function for a structure of steps, so that they share their work. Variables are read last."""
    holders = (getattr(leaf, "stored_in", leaf) for leaf in tf.nest.flatten(wanted))
    model = next((holder.model.base for holder in holders if getattr(holder, "model", None)), None)

    def call(**given: Any) -> Any:
        if model and model.around_step:
            return model.around_step(wanted, lambda more: unwatched(more, **given))
        return unwatched(wanted, **given)

    return call


def unwatched(wanted: Any, /, **given: Any) -> Any:
    """Compute a structure of steps at once, with no hook or timer."""
    leaves = tf.nest.flatten(wanted)
    steps = tuple(leaf for leaf in leaves if isinstance(leaf, Step))
    with inputs.variables_set(given) as given:
        results = iter(models.computed(steps, given))
        values = [_numpy(next(results) if isinstance(leaf, Step) else leaf) for leaf in leaves]
    return tf.nest.pack_sequence_as(wanted, values)


def tensors(value: Any) -> Any:
    """For model code: a step's tensor, or a copy of what holds steps, with their tensors."""
    return objects.copied(value, passes.current().own)


def once(call: Callable[[], Any]) -> Any:
    """For model code: the result of `call`, which only the first trace makes."""
    current = store.current() if tf.inside_function() else None
    if not isinstance(current, passes.Pass):
        return call()

    def first() -> tuple[Any, replays.Draws]:
        with replays.Draws() as draws:
            return call(), draws

    result, draws = current.held(first, call.__code__)
    draws.skip()
    return objects.copied(result)


def shared(value: Any) -> Any:
    """For model code: a global that changes. A later trace gets a copy of it as the first one found it."""
    current = None if tf.executing_eagerly() else store.current()
    return current.shared(value) if isinstance(current, passes.Pass) else value


def keyword(input: Any) -> str:
    """The keyword for an input, of a model that has several for one parameter; or for a variable."""
    if isinstance(input, tf.Variable):
        return inputs.VariableKeyword(input)
    return tf.nest.flatten(input)[0].model.keyword_of(input)


def variables_named(names: Any) -> Any:
    """The variable for each name in a structure."""
    kept = store.default()
    by_name = {variable.name: variable for variable in (*kept.variables.values(), *kept.locals.values())}
    return tf.nest.map_structure(by_name.__getitem__, names)


def initialize(var_list: Iterable[tf.Variable] | None = None) -> None:
    """Give these variables, or all that checkpoints hold, their first values."""
    _model().initialize(variables.global_variables() if var_list is None else list(var_list))


def set_seed(seed: int | None) -> None:
    """Seed the model of the current store. One in another store, or after `reset`, is not seeded."""
    tf.random.set_seed(seed)
    if tf.executing_eagerly():
        _model().seed = seed


def seeded(operation: Callable[..., Any]) -> Callable[..., Any]:
    """For model code: a random operation whose `seed` does not give each set of steps the same draws."""

    def draw(*args: Any, seed: int | None, **keywords: Any) -> Any:
        make = partial(operation, *args, seed=seed, **keywords)
        current = None if seed is None or tf.executing_eagerly() else store.current()
        return current.draw(make) if isinstance(current, passes.Pass) else make()

    return draw


def restart() -> None:
    """Start the iterators and the seeded random streams again."""
    _model().restart()


def reset() -> None:
    """Go on with no variables and no model. The old steps keep theirs."""
    if store.Store.first.model:
        store.Store.first.model.is_dropped = True
    store.Store.first = store.Store()


def _model() -> models.Model:
    kept = store.default()
    kept.model = kept.model or models.Model(kept)
    return kept.model


def _numpy(value: Any) -> Any:
    if isinstance(value, tf.SparseTensor):
        return SparseValue(*map(_numpy, (value.indices, value.values, value.dense_shape)))
    if isinstance(value, tf.IndexedSlices):
        return SlicesValue(*map(_numpy, (value.values, value.indices, value.dense_shape)))
    return None if value is None else value.numpy()
