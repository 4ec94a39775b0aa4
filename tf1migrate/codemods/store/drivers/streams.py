"""Seeded draws that would no longer repeat, agree or differ as they did."""

from __future__ import annotations

import ast
import re

from tf1migrate.analysis.origins import called_word, given, is_none
from tf1migrate.analysis.points_to.tensorflow import SESSIONS
from tf1migrate.analysis.points_to.values import Sort
from tf1migrate.analysis.scopes import ancestors, function_of, parent
from tf1migrate.catalog.symbols import Kind, bind, lookup
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.store.drivers.draft import STEPS, Draft
from tf1migrate.codemods.store.drivers.roles import Does
from tf1migrate.core.edits import Replace, hole

_SETTERS = ("random.set_seed", "set_random_seed")
_AGAIN = "each step that draws here would start this seed's stream again"
_DRAWING = re.compile(r"[Dd]ropout|^sample$|Helper$")


def starts_streams_again(draft: Draft) -> bool:
    """Whether a second Session draws what the first did."""
    return bool(draft.roles.calls_of(*_SETTERS)) and _is_reopened(draft)


def set_seeds(draft: Draft) -> None:
    """TF1's seed belongs to one graph, and TF2's to the process."""
    for call in draft.roles.calls_of(*_SETTERS):
        draft.edit(call, Replace(call.func, f"{STEPS}.set_seed"), works_in_graph_mode=True)


def check_streams(draft: Draft) -> None:
    roles = draft.roles
    for call in roles.calls:
        if seed := _own_seed(draft, call):
            _keep_apart(draft, call, seed)
    if setters := roles.calls_of(*_SETTERS):
        counts = draft.tally(roles.runs, resets=draft.new_graphs).before
        for call in (call for call in setters if counts.get(call) and Does.ONCE in roles.own(call)):
            reason = "TF2 would start the streams of the earlier steps again here"
            draft.refuse(Obstacle.RANDOM_STREAMS, call, reason)


def refuse_own_seeds(draft: Draft) -> None:
    """An Estimator's step is traced again for its hooks, but not the functions of its dataset."""
    facts, calls = draft.facts, draft.roles.calls
    if not (
        seeded := [call for call in calls if _own_seed(draft, call) and not _is_first_value(draft, call)]
    ):
        return
    specs = (function_of(call) for call in calls if called_word(call).endswith("EstimatorSpec"))
    of_models = facts.with_callees(function for function in specs if function)
    maps = (call for call in calls if called_word(call) in ("map", "map_and_batch"))
    of_datasets = facts.with_callees(function for call in maps for function in facts.callbacks.get(call, ()))
    for call in seeded:
        if function_of(call) not in of_datasets - of_models:
            draft.refuse(Obstacle.RANDOM_STREAMS, call, _AGAIN)


def _is_reopened(draft: Draft) -> bool:
    return bool(draft.tally(draft.roles.calls_of(*SESSIONS), resets=draft.new_graphs).worst)


def _own_seed(draft: Draft, call: ast.Call) -> ast.expr | None:
    """The seed of a call that draws in each step, as an initializer or a dataset does not."""
    seed, symbols = given(call, -1, "seed"), map(lookup, draft.roles.names(call))
    if symbol := next((symbol for symbol in symbols if symbol and symbol.kind is Kind.RANDOM), None):
        seed = seed or (bind(symbol.native_parameters, call) or {}).get("seed")
    elif not _DRAWING.search(called_word(call)):
        return None
    return None if seed is None or is_none(seed) else seed


def _keep_apart(draft: Draft, call: ast.Call, seed: ast.expr) -> None:
    if _is_reopened(draft):
        draft.refuse(Obstacle.RANDOM_STREAMS, call, "each Session started this seed's stream again")
    elif _is_first_value(draft, call):
        return
    elif called_word(call)[:1].isupper() or draft.facts.callees.get(call) or seed in call.args[:-1]:
        draft.refuse(Obstacle.RANDOM_STREAMS, call, _AGAIN)
    else:
        arguments = [f"{'seed=' * (value is seed)}{hole(value)}" for value in call.args]
        arguments += [(f"{k.arg}=" if k.arg else "**") + hole(k.value) for k in call.keywords]
        code = f"{STEPS}.seeded({hole(call.func)})({', '.join(arguments)})"
        draft.edit(call, Replace(call, code), works_in_graph_mode=True)


def _is_first_value(draft: Draft, call: ast.Call) -> bool:
    """Whether a draw only gives a variable its first value."""
    above = parent(call)
    if isinstance(above, ast.Assign):
        reads = [read for read, bindings in draft.facts.reaching.items() if above.targets[0] in bindings]
        return bool(reads) and all(_is_in_variable(draft, read) for read in reads)
    return _is_in_variable(draft, call)


def _is_in_variable(draft: Draft, node: ast.AST) -> bool:
    return any(draft.facts.sorts(above) == {Sort.VARIABLE} for above in ancestors(node))
