"""Settings, savers and Python functions of an Estimator program, with no Session."""

from __future__ import annotations

import ast
from collections.abc import Collection

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.origins import called_word
from tf1migrate.analysis.points_to.managers import ARRAY_INPUT, LOADER
from tf1migrate.analysis.points_to.values import MODEL, Sort
from tf1migrate.analysis.project import Project, loaded_by
from tf1migrate.analysis.scopes import function_of, parent
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.store.drivers.draft import Draft
from tf1migrate.codemods.store.drivers.files import rewrite_files
from tf1migrate.codemods.store.drivers.loop_lookups import check_loop_lookups
from tf1migrate.codemods.store.drivers.managed import check_argument, rewrite_managers
from tf1migrate.codemods.store.drivers.names import replace_names
from tf1migrate.codemods.store.drivers.plumbing import remove_sessions
from tf1migrate.codemods.store.drivers.settings import move_settings
from tf1migrate.codemods.store.drivers.streams import refuse_own_seeds
from tf1migrate.codemods.store.drivers.tables import check_tables
from tf1migrate.codemods.store.estimators.comparisons import check_comparisons
from tf1migrate.codemods.store.estimators.exports import rewrite_exports
from tf1migrate.codemods.store.estimators.hooks import check_hooks
from tf1migrate.codemods.store.estimators.iterators import rewrite_iterators
from tf1migrate.core.edits import Replace, hole
from tf1migrate.core.imports import support


def plan_estimators(project: Project, entries: list[Module], left: Collection[ast.stmt]) -> Draft:
    """The edits hold only if there is no obstacle."""
    loaded = {entry: loaded_by(project, entry) for entry in entries}
    draft = Draft(project, loaded, left)
    _remove_session_configs(draft)
    _remove_resets(draft)
    move_settings(draft)
    _rewrite_scaffolds(draft)
    _defer_python_functions(draft)
    _shorten_names(draft)
    rewrite_exports(draft)
    rewrite_iterators(draft)
    check_hooks(draft)
    check_tables(draft)
    check_loop_lookups(draft)
    refuse_own_seeds(draft)
    check_comparisons(draft)
    for call in (call for call in draft.roles.calls if ARRAY_INPUT in draft.facts.values.get(call.func, ())):
        draft.refuse(
            Obstacle.GRAPH_ONLY_CALL, call, "outside graph mode this gives a dataset, and no tensors"
        )
    return draft


def _remove_session_configs(draft: Draft) -> None:
    for call in (call for call in draft.roles.calls if called_word(call) in ("RunConfig", "replace")):
        for keyword in (keyword for keyword in call.keywords if keyword.arg == "session_config"):
            if Sort.CONFIG in draft.facts.sorts(keyword.value):
                draft.remove(keyword)


def _remove_resets(draft: Draft) -> None:
    """An Estimator never used the default graph."""
    for call in draft.roles.calls_of("reset_default_graph"):
        if isinstance(statement := parent(call), ast.Expr):
            draft.remove(statement)
        else:
            draft.refuse(Obstacle.GRAPH_ONLY_CALL, call, "outside graph mode there is no graph to reset")


def _rewrite_scaffolds(draft: Draft) -> None:
    """An `init_fn` may restore variables, and loses its Session."""
    rewrite_files(draft)
    rewrite_managers(draft, {LOADER})
    remove_sessions(draft)
    replace_names(draft)
    for call in draft.roles.calls_of("train.Scaffold"):
        for keyword in call.keywords:
            check_argument(draft, keyword.arg or "", keyword.value)
    for call in draft.roles.runs:
        draft.refuse(Obstacle.FETCHES, call, "an Estimator outside graph mode has no Session to run this")


def _shorten_names(draft: Draft) -> None:
    """A variable has no `op`. Its name, like a tensor's, starts with what that was called."""
    for node in (node for node in draft.roles.nodes if isinstance(node, ast.Attribute)):
        if node.attr == "name" and isinstance(node.value, ast.Attribute) and node.value.attr == "op":
            edit = Replace(node, f'{hole(node.value.value)}.name.split(":")[0]')
            if draft.facts.sorts(node.value.value) <= MODEL:
                draft.edit(node, edit, works_in_graph_mode=True)


def _defer_python_functions(draft: Draft) -> None:
    """A trace would call each in every step. A dataset's function leaves out what it does not need."""
    maps = (call for call in draft.roles.calls if called_word(call) in ("map", "filter", "map_and_batch"))
    of_datasets = set().union(*(draft.facts.callbacks.get(call, ()) for call in maps))
    for call in draft.roles.calls_of("numpy_function"):
        if function_of(call) not in of_datasets:
            edit = Replace(call.func, f"{support('model_ops')}.py_func")
            draft.edit(call.func, edit, works_in_graph_mode=True)
