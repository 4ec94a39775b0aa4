"""Monitored Sessions and Supervisors still start, save and stop the loop, and give no Session."""

from __future__ import annotations

import ast
from typing import NamedTuple

from tf1migrate.analysis.origins import given, is_none, is_spread, named_arguments, text_of, with_keyword
from tf1migrate.analysis.points_to.managers import (
    EVALUATION,
    EVALUATION_LOOP,
    HOOKS,
    LOADER,
    MONITORED,
    MONITORS,
    OPENERS,
    TRAINING_LOOP,
)
from tf1migrate.analysis.points_to.values import KEYS, TENSORS, Sort, sorts
from tf1migrate.analysis.scopes import parent, statement_of
from tf1migrate.catalog import support as catalog
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.store.drivers.draft import Draft
from tf1migrate.codemods.store.drivers.files import drop
from tf1migrate.codemods.store.drivers.meta_files import check_meta_files, writes_meta_files
from tf1migrate.core.edits import Insert, Remove, Rename, Replace, block, hole
from tf1migrate.core.imports import support


class _Form(NamedTuple):
    member: str
    positional: tuple[str, ...] = ()  # the first parameters in TF1
    saves_in: str = ""  # the parameter for the folder of its checkpoints


_FORMS = {
    "train.MonitoredTrainingSession": _Form(
        "monitors.training", ("master", "is_chief", "checkpoint_dir", "scaffold", "hooks"), "checkpoint_dir"
    ),
    "train.MonitoredSession": _Form("monitors.Monitor", ("session_creator", "hooks")),
    "train.SingularMonitoredSession": _Form("monitors.restored", ("hooks", "scaffold", "master", "config")),
    "train.ChiefSessionCreator": _Form("monitors.Start", ("scaffold", "master", "config", "checkpoint_dir")),
    "train.Scaffold": _Form("monitors.Scaffold", ("init_op",)),
    "train.Supervisor": _Form("supervisors.Supervisor", ("graph",), "logdir"),
    LOADER: _Form("savers.loader", ("model_path", "var_list", "ignore_missing_vars")),
    TRAINING_LOOP: _Form("slim_learning.train", ("train_op", "logdir"), "logdir"),
    EVALUATION: _Form("slim_evaluation.evaluate_once", ("master", "checkpoint_path", "logdir", "num_evals")),
    EVALUATION_LOOP: _Form(
        "slim_evaluation.evaluation_loop", ("master", "checkpoint_dir", "logdir", "num_evals")
    ),
}
NAMES = set(_FORMS)

_RENAMED = {"session_creator": "start", "graph": "variables_in"}
_OF_A_CLUSTER = {"master": ("", None), "is_chief": (True,), "task_index": (0,), "startup_delay_steps": (0,)}
_OF_NO_USE = ("config", "session_config", "max_wait_secs", "recovery_wait_secs", "stop_grace_period_secs")
_MAY_BE = {
    **dict.fromkeys(("hooks", "chief_only_hooks"), frozenset([Sort.HOOK, Sort.LIST])),
    **dict.fromkeys(("scaffold", "session_creator"), frozenset([Sort.HOOK])),
    "init_fn": frozenset([Sort.FUNCTION, Sort.LOADER]),
    "global_step": frozenset([Sort.VARIABLE]),
    "saver": frozenset([Sort.SAVER]),
    "summary_writer": frozenset([Sort.WRITER]),
}
_METHODS = {  # of a Supervisor, with their new names
    **dict.fromkeys(OPENERS, "start"),
    "managed_session": "managed",
    "Stop": "stop",
    "RequestStop": "request_stop",
    "ShouldStop": "should_stop",
    "SummaryComputed": "summary_computed",
}
_MEMBERS = {
    Sort.SUPERVISOR: {
        *(
            *_METHODS,
            *_METHODS.values(),
            "stop_on_exception",
            "start_standard_services",
            "start_queue_runners",
        ),
        *("coord", "global_step", "is_chief", "save_path", "saver", "summary_op", "summary_writer"),
    },
    Sort.HOOK: {"saver"},
}
_DEFAULTS_IN_COLLECTIONS = ("savers", "init_op", "local_init_op", "ready_op", "summary_op")


def rewrite_managers(draft: Draft, names: set[str] = NAMES) -> None:
    """Call this before the Sessions go: what it takes over is put in `draft.managed`."""
    roles = draft.roles
    for call in roles.calls:
        for name in names.intersection(roles.names(call)):
            _construct(draft, call, _FORMS[name])
        if word := roles.method(call, Sort.SUPERVISOR):
            _supervise(draft, call, word)
        elif Sort.LOADER in draft.facts.sorts(call.func):
            drop(draft, call, 0, "session")
    for node in (node for node in roles.nodes if isinstance(node, ast.Attribute)):
        for sort in draft.facts.sorts(node.value) & _MEMBERS.keys():
            if node.attr not in _MEMBERS[sort]:
                draft.refuse(Obstacle.GRAPH_ONLY_CALL, node, f"`.{node.attr}` needs a Session")
    _monitor(draft)
    for call in roles.calls_of("add_to_collection") if draft.managed else ():
        if text_of(given(call, 0, "name")) in _DEFAULTS_IN_COLLECTIONS:
            draft.refuse(Obstacle.SESSION_SETUP, call, "this changes how a managed Session starts")


def _construct(draft: Draft, call: ast.Call, form: _Form) -> None:
    module, member = form.member.split(".")
    draft.edit(call.func, Replace(call.func, f"{support(module)}.{member}"))
    draft.removed.add(call.func)
    if is_spread(call) or len(call.args) > len(form.positional):
        draft.refuse(Obstacle.UNSUPPORTED_ARGUMENT, call, "these arguments cannot be told apart")
        return
    parameters = catalog.modules()[module].parameters(member) or ()
    named = named_arguments(call, form.positional)
    for position, (old, value) in enumerate(named):
        if _goes(draft, old, value):
            draft.remove(with_keyword(value))
            continue
        name = _RENAMED.get(old, old)
        if name not in parameters:
            draft.refuse(Obstacle.UNSUPPORTED_ARGUMENT, value, f"`{old}` has no form outside graph mode")
        check_argument(draft, old, value)
        if old == "graph":
            draft.managed.add(value)
        if value not in call.args and name != old:
            draft.edit(value, Rename(with_keyword(value), name))
        elif value in call.args and parameters[position : position + 1] != (name,):
            draft.edit(value, Rename(value, f"{name}="))
    folder = dict(named).get(form.saves_in)
    if folder and not is_none(folder):
        _check_saving(draft, call)


def _check_saving(draft: Draft, call: ast.Call) -> None:
    """Only a Saver that the program makes can write `.meta` files."""
    saver = given(call, -1, "saver")
    if not (is_none(saver) and "train.Supervisor" in draft.roles.names(call)):
        check_meta_files(draft, call, draft.facts.sorts(saver) == {Sort.SAVER} and writes_meta_files(draft))


def _goes(draft: Draft, name: str, value: ast.expr) -> bool:
    """Whether an argument says nothing in one process with no Session."""
    if name in _OF_A_CLUSTER and getattr(value, "value", ...) not in _OF_A_CLUSTER[name]:
        draft.refuse(Obstacle.SESSION_SETUP, value, "this Session may run on a cluster")
    if name == "graph":
        owned = {bool(graph.at) for graph in draft.facts.values[value] if graph.sort is Sort.GRAPH}
        if len(owned) != 1:
            draft.refuse(Obstacle.SESSION_SETUP, value, "it is not known which graph this is")
        return owned != {True}
    is_idle_check = name == "ready_for_local_init_op" and is_none(value)
    return name in _OF_A_CLUSTER or name in _OF_NO_USE or is_idle_check


def check_argument(draft: Draft, name: str, value: ast.expr) -> None:
    found = sorts(draft.facts.within(draft.facts.values[value]))
    if name in _MAY_BE and not (found and found <= {*_MAY_BE[name], Sort.NONE}):
        draft.refuse(Obstacle.SESSION_SETUP, value, f"`{name}` may be something that needs a Session")
    elif name.endswith("_op") and not (found and found <= {*TENSORS, Sort.LIST, Sort.NONE}):
        draft.refuse(Obstacle.FETCHES, value, f"it is not known what `{name}` runs")
    elif name == "init_op" and Sort.NONE in found:
        draft.refuse(Obstacle.SESSION_SETUP, value, "this may leave the variables as they are")


def check_hooks(draft: Draft) -> None:
    for call in draft.roles.calls_of(*HOOKS):
        _check_hook(draft, call)


def _check_hook(draft: Draft, call: ast.Call) -> None:
    facts, [name, *_] = draft.facts, draft.roles.names(call)
    for keyword in call.keywords:
        check_argument(draft, keyword.arg or "", keyword.value)
    if name == "train.CheckpointSaverHook":
        _check_saving(draft, call)
    elif name == "train.NanTensorHook":
        loss = facts.sorts(given(call, 0, "loss_tensor"))
        if not loss or not loss <= {*TENSORS, Sort.VARIABLE}:
            draft.refuse(Obstacle.FETCHES, call, "it is not known what this fetches")
    elif name == "train.LoggingTensorHook":
        boxes = facts.values[given(call, 0, "tensors") or call]
        fields = (field for box in boxes for field in facts.heap[box].items())
        items = sorts(item for key, held in fields if key is not KEYS for item in held)
        if sorts(boxes) != {Sort.DICT} or not items or not items <= {*TENSORS, Sort.VARIABLE}:
            draft.refuse(Obstacle.FETCHES, call, "this needs the names of tensors; give it a dict of tensors")


def _supervise(draft: Draft, call: ast.Call, word: str) -> None:
    assert isinstance(call.func, ast.Attribute)
    name = _METHODS.get(word, word)
    if name != word:
        draft.edit(call.func, Rename(call.func, name))
    if name in ("summary_computed", "start_standard_services"):
        drop(draft, call, 0, "sess")
    elif name == "start_queue_runners" and isinstance(statement := parent(call), ast.Expr):
        draft.remove(statement)  # a program that still has any stays in graph mode
    elif name == "start_queue_runners":
        draft.refuse(Obstacle.SESSION_SETUP, call, "the threads of queue runners are used here")
    elif word in OPENERS:
        for parameter, value in named_arguments(call, ("master", "config")):
            if _goes(draft, parameter, value):
                draft.remove(with_keyword(value))
            elif parameter not in ("start_standard_services", "close_summary_writer"):
                draft.refuse(Obstacle.SESSION_SETUP, value, "this may wait for another process")
        if len(call.args) > 2:
            draft.refuse(Obstacle.UNSUPPORTED_ARGUMENT, call, "these arguments cannot be told apart")
        _open(draft, call, is_block=name == "managed", may_be_block=name == "managed")


def _open(draft: Draft, call: ast.Call, is_block: bool, may_be_block: bool) -> None:
    """The call stays, and the name for its Session goes."""
    above = parent(call)
    draft.managed.add(call)
    if isinstance(above, ast.withitem) and may_be_block:
        draft.managed.add(above)
        if above.optional_vars:
            draft.edit(call, Insert(above, hole(call)))
            draft.edit(call, Remove(above))
    elif isinstance(whole := parent(above or call), ast.With) and whole.items == [above]:
        draft.managed.update(whole.items)
        draft.edit(whole, Replace(whole, f"{hole(call)}\n{block(whole.body)}"))
    elif isinstance(above, ast.Assign) and not is_block:
        draft.edit(above, Replace(above, hole(call)))
    elif is_block or not isinstance(above, ast.Expr):
        draft.refuse(Obstacle.SESSION_SETUP, call, "this Session is handed on as it is opened")


def _monitor(draft: Draft) -> None:
    """Only one monitor is at work at a time, so a program need not hold it."""
    roles, facts, monitors = draft.roles, draft.facts, support("monitors")
    openings = roles.calls_of(*MONITORS)
    ends: set[ast.AST] = {statement_of(call) for call in openings if isinstance(parent(call), ast.withitem)}
    for call in openings:
        _open(draft, call, is_block=False, may_be_block=True)
    for node in roles.nodes:
        values, above = facts.values.get(node, ()), parent(node)
        if MONITORED not in values or node in draft.managed:
            continue
        word = above.attr if isinstance(above, ast.Attribute) else ""
        is_only = all(value == MONITORED or value.sort is Sort.NONE for value in values)
        if (
            word in ("should_stop", "close")
            and is_only
            and above
            and isinstance(use := parent(above), ast.Call)
        ):
            draft.managed.add(node)
            draft.edit(use, Replace(use, f"{monitors}.{'stop' if word == 'close' else word}()"))
            ends.update([use] if word == "close" else [])
        elif word == "close" or isinstance(above, ast.withitem) and above.context_expr is node:
            draft.refuse(Obstacle.SESSION_SETUP, node, "a monitored Session ends here, apart from its start")
    if second := draft.tally(openings, ends).worst:
        draft.refuse(Obstacle.SESSION_SETUP, second, "another monitored Session may still be open")
