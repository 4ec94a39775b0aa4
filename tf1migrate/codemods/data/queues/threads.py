"""Remove `start_queue_runners` and the Coordinator from programs that have no queue left."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from tf1migrate.analysis.callgraph.callers import references
from tf1migrate.analysis.modes import entry_points_of
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project, loaded_with
from tf1migrate.analysis.scopes import parent
from tf1migrate.analysis.tf_models.queues import SLIM_START, START
from tf1migrate.analysis.tf_references import mentions
from tf1migrate.codemods.blocked import Blocked
from tf1migrate.codemods.data.queues.coordinator import Coordinator, Removal, thread_list, uses_of
from tf1migrate.codemods.data.queues.imported_graphs import used_import
from tf1migrate.codemods.data.queues.rules import QUEUE_THREADS
from tf1migrate.codemods.data.queues.starts import imports_unseen_queues, start_in, starting_block
from tf1migrate.codemods.data.streams.module_edits import PlanEdits
from tf1migrate.codemods.data.streams.variables import home_of
from tf1migrate.core.edits import Plan, Remove, Unwrap
from tf1migrate.core.findings import Level

_COORDINATOR, _COLLECTION = "train.Coordinator", "get_collection"
_MAKES_RUNNERS = re.compile(
    r"input_producer|^train\.(maybe_)?(shuffle_)?batch|QueueRunner$|queue_runner$"
    r"|^contrib\..*(provider|parallel_read$|ParallelReader|single_pass_read|prefetch_queue"
    r"|read_\w*(batch|keyed)|\.bucket|batch_sequences|_sample$)"
    r"|^contrib\.(learn|timeseries)\.|^estimator\.inputs\.|^buckets\."
)
# Names through which code may make queues where we cannot see them.
_HIDING_NAMES = ("import_module", "__import__", "QueueRunner", "DataProvider")


def without_threads(project: Project, module: Module) -> Iterator[Plan]:
    calls: dict[str, list[ast.Call]] = {START: [], SLIM_START: [], _COORDINATOR: [], _COLLECTION: []}
    for mention in mentions(project, module):
        if mention.call and mention.name.symbol and mention.name.symbol.name in calls:
            calls[mention.name.symbol.name].append(mention.call)
    loops = [
        loop for call in calls[_COLLECTION] if isinstance(loop := parent(call), ast.For) and start_in(loop)
    ]
    blocks = {call: block for call in calls[SLIM_START] if (block := starting_block(call))}
    starts = [*calls[START], *loops, *blocks]
    if not starts or not _has_no_queues(project, module):
        return
    first = module.location(starts[0])
    if cause := used_import(project, module, starts):
        message = (
            "the threads stay, as {cause} imports a graph that the program may run, and one that TF1 "
            "saved has queue runners; remove this once TF2 has saved that graph again"
        )
        yield Plan(QUEUE_THREADS.name, findings=[QUEUE_THREADS.finding(Level.COMPAT, first, message, cause)])
        return
    files = PlanEdits(set())
    removal = Removal(files[module])
    removal.gone.update(loops)
    for block in blocks.values():
        files[module].add(block, Unwrap(block) if isinstance(block, ast.With) else Remove(block))
    try:
        threads = [use for call in calls[START] for use in _remove_start(removal, call)]
        for made in filter(None, (thread_list(files[module], loop) for loop in loops)):
            removal.drop(made)
            threads += uses_of(files[module], made)
        for call in calls[_COORDINATOR]:
            Coordinator(project, removal, call, [*calls[START], *loops]).remove()
        for use in threads:
            removal.drop_argument(use)
        removal.finish()
    except Blocked:
        return  # starting no threads does no harm
    message = "no queue is left, so there are no threads to start and stop"
    finding = QUEUE_THREADS.finding(Level.MIGRATED, first, message)
    yield files.plan(QUEUE_THREADS.name, [finding])


def _remove_start(removal: Removal, call: ast.Call) -> list[ast.expr]:
    """Returns the uses of its list of threads."""
    statement = parent(call)
    if not isinstance(statement, ast.Assign | ast.Expr):
        raise removal.edits.blocked(call, "passes its threads on")
    removal.drop(statement)
    return uses_of(removal.edits, statement) if isinstance(statement, ast.Assign) else []


def _has_no_queues(project: Project, module: Module) -> bool:
    program = loaded_with(project, module)
    if may_have_runners(project, program):
        return False
    # With no sign of where its queues were, they may belong to code that is not in sight.
    before = project.original
    had_queues = any(_makes_runners(before, before.modules[other.path]) for other in program)
    has_datasets = any("get_next" in other.index.attributes for other in program)
    return had_queues or has_datasets and bool(entry_points_of(project, module))


def may_have_runners(project: Project, program: list[Module]) -> bool:
    return any(
        not other.parses or _may_hide_runners(other) or _makes_runners(project, other) for other in program
    )


def _may_hide_runners(module: Module) -> bool:
    names = (*module.index.attributes, *module.index.reads)
    return imports_unseen_queues(module) or any(name.endswith(_HIDING_NAMES) for name in names)


def _makes_runners(project: Project, module: Module) -> bool:
    def is_dead(node: ast.AST) -> bool:
        home = home_of(node)
        is_plain = isinstance(home, ast.FunctionDef) and home.name != "main" and parent(home) is module.tree
        is_script = module in entry_points_of(project, module)
        return is_plain and is_script and not references(project, module, home)  # type: ignore[arg-type]

    return module.parses and any(
        _MAKES_RUNNERS.search(mention.name.written) and not is_dead(mention.node)
        for mention in mentions(project, module)
    )
