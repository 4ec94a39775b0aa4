"""Savers and the writers of summaries, with no Session and no graph."""

from __future__ import annotations

import ast

from tf1migrate.analysis.origins import given, is_spread, last_word, with_keyword
from tf1migrate.analysis.points_to.managers import BUILDER
from tf1migrate.analysis.points_to.values import TENSORS, Sort, Value
from tf1migrate.analysis.scopes import parent
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.store.drivers.draft import Draft
from tf1migrate.codemods.store.drivers.meta_files import (
    EXPORT,
    check_meta_files,
    has_no_meta_file,
    is_first_format,
    writes_meta_files,
)
from tf1migrate.core.edits import Replace

_SAVER_MEMBERS = ("save", "restore", "last_checkpoints", "recover_last_checkpoints")
_WRITER_MEMBERS = ("add_summary", "add_graph", "add_run_metadata", "flush", "close", "reopen", "get_logdir")
_SAVE_KEYWORDS = ("sess", "save_path", "global_step", "latest_filename", "write_meta_graph", "write_state")
_EXPORT_KEYWORDS = ("filename", "as_text", "clear_devices")
_TRACE = "this file now has the model's trace: no iterator or table, and zeros as its variables' first values"


def rewrite_files(draft: Draft) -> None:
    roles, facts, has_meta_files = draft.roles, draft.facts, writes_meta_files(draft)
    of_savers = (*_SAVER_MEMBERS, *[EXPORT] * has_meta_files)
    for node in (node for node in roles.nodes if isinstance(node, ast.Attribute)):
        for sort, members in ((Sort.SAVER, of_savers), (Sort.WRITER, _WRITER_MEMBERS)):
            if Value(sort) in facts.values.get(node.value, ()) and node.attr not in members:
                draft.refuse(Obstacle.GRAPH_ONLY_CALL, node, f"`.{node.attr}` needs the graph")
    for call in roles.calls:
        word = "" if _is_of_a_builder(draft, call) else roles.method(call, Sort.SAVER)
        if word in ("save", "restore"):
            drop(draft, call, 0, "sess")
            if word == "save":
                _save(draft, call, has_meta_files)
        elif word == EXPORT and has_meta_files:
            _export(draft, call)
        elif roles.method(call, Sort.VARIABLE) == "load":
            drop(draft, call, 1, "session")
        elif roles.method(call, Sort.WRITER) == "add_graph" and isinstance(above := parent(call), ast.Expr):
            draft.remove(above)
        elif "summary.FileWriter" in roles.names(call):
            drop(draft, call, 1, "graph")
            drop(draft, call, -1, "graph_def")
        elif "train.Saver" in roles.names(call):
            _choose_format(draft, call)
        elif "RunOptions" in roles.names(call):
            drop(draft, call, -1, "report_tensor_allocations_upon_oom")  # it only adds to an error's text


def _choose_format(draft: Draft, call: ast.Call) -> None:
    version = given(call, -1, "write_version")
    if version and is_first_format(version):
        draft.edit(version, Replace(version, "1"), works_in_graph_mode=True)
        draft.removed.add(version)
    elif last_word(version) == "V2":
        drop(draft, call, -1, "write_version")


def _is_of_a_builder(draft: Draft, call: ast.Call) -> bool:
    return BUILDER in draft.facts.values.get(getattr(call.func, "value", call), ())


def drop(draft: Draft, call: ast.Call, position: int, name: str) -> None:
    if argument := given(call, position, name):
        draft.remove(with_keyword(argument))


def _save(draft: Draft, call: ast.Call, has_meta_files: bool) -> None:
    is_odd = len(call.args) > 4 or is_spread(call) or any(k.arg not in _SAVE_KEYWORDS for k in call.keywords)
    if is_odd or draft.facts.sorts(given(call, 2, "global_step")) & TENSORS:
        draft.refuse(Obstacle.UNSUPPORTED_ARGUMENT, call, "a saver outside graph mode does not take these")
    if not has_meta_files:
        drop(draft, call, -1, "write_meta_graph")
    if not has_no_meta_file(call):
        check_meta_files(draft, call, has_meta_files)


def _export(draft: Draft, call: ast.Call) -> None:
    drop(draft, call, -1, "clear_devices")
    is_odd = len(call.args) > 1 or any(k.arg not in _EXPORT_KEYWORDS for k in call.keywords)
    if is_odd or not given(call, 0, "filename") or not isinstance(parent(call), ast.Expr):
        draft.refuse(Obstacle.UNSUPPORTED_ARGUMENT, call, "outside graph mode this only writes a whole file")
    check_meta_files(draft, call, is_written=True)
    draft.reviews.append((call, _TRACE, "graph file"))
