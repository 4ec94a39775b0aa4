"""What a conversion checks in the graph, beyond what the text shows."""

from __future__ import annotations

import ast
import re

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.values import (
    Node,
    Unknown,
    ValueKind,
    held_by,
    leaves,
    nodes_in,
    upstream,
)
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.tf_models.queues import (
    BATCHES,
    PARALLEL_READ,
    PRODUCERS,
    PROVIDER,
)
from tf1migrate.catalog.symbols import Kind
from tf1migrate.codemods.blocked import Blocked
from tf1migrate.codemods.data.queues import summaries
from tf1migrate.codemods.data.queues.fallbacks import Fallback, NeedsFallback
from tf1migrate.codemods.data.queues.iterators import check_captured, is_managed
from tf1migrate.codemods.data.queues.pipelines import (
    Examples,
    Pipeline,
    exclude_each_other,
    frames_of,
    is_source,
)
from tf1migrate.codemods.data.queues.queue_call import QueueCall
from tf1migrate.codemods.data.queues.work import Work
from tf1migrate.codemods.data.streams.captures import (
    Region,
    captured,
    check_inside,
    check_leaks,
    is_evaluated_outside,
    state_of,
)
from tf1migrate.codemods.data.streams.traces import TOO_LARGE, stack

_OPERANDS = ("x", "input", "tensor", "value", "values", "image", "images", "string_tensor")
_END_THE_DATA = ("next", "__next__", "StopIteration")
_OTHER_QUEUES = re.compile(r"enqueue|maybe_\w*batch|batch_sequences|_sample$|prefetch_queue")


def draws_of(pipeline: Pipeline) -> set[ast.stmt]:
    """The statements that lead to a value which is drawn anew for each example, but not from it."""
    found = set()
    for examples, nodes in pipeline.nodes.items():
        sources = list(filter(is_source, nodes))
        for batch in (node for node in nodes if node.op in BATCHES):
            for node in upstream(batch.inputs, sources) if sources or _is_all_seen(batch) else ():
                if not examples.sources_of(node) and (node.kind is Kind.RANDOM or _is_endless_call(node)):
                    homes = {frame for source in sources for frame in frames_of(source)} | set(
                        frames_of(batch)
                    )
                    found.update([step.statement for step in stack(node.step) if step.frame in homes][:1])
    return found


def _is_all_seen(batch: Node) -> bool:
    """Whether no tensor from code out of sight can be among what a batch takes."""
    inputs = upstream(batch.inputs)
    operands = (node.arguments.get(name) for node in inputs if node.op != "constant" for name in _OPERANDS)
    values = (leaf for value in (batch.facts["example"], *filter(None, operands)) for leaf in leaves(value))
    is_unseen = any(node.op in (Op.UNSEEN, Op.SKIPPED) for node in inputs)
    return not is_unseen and not any(isinstance(value, Unknown) for value in values)


def _is_endless_call(node: Node) -> bool:
    """A `py_func` could end the data by raising, which in a map function is an error."""
    if not node.op.endswith(("py_func", "numpy_function")):
        return False
    index = node.frame.module.index
    if any(word in index.reads or word in index.attributes for word in _END_THE_DATA):
        raise Blocked(node, "calls Python code that may end the data, which a map function cannot do")
    return True


def side_uses(pipeline: Pipeline, silenced: set[ast.AST]) -> set[ast.stmt]:
    """The statements that run a single example, or build state on it, apart from its way to a batch."""
    steps = []
    for examples, nodes in pipeline.nodes.items():
        trace, needed = examples.trace, upstream(node for node in nodes if node.op in BATCHES)
        steps += [run.step for run in trace.runs if any(map(examples.is_batched, nodes_in(run.fetches)))]
        steps += [
            node.step
            for node in trace.nodes
            if node not in needed and state_of(node) and node.step.statement not in silenced
            if examples.is_batched(node) and not summaries.is_summary(node)
        ]
    return {found.statement for step in steps for found in stack(step)} - {
        found.statement
        for nodes in pipeline.nodes.values()
        for node in upstream(node for node in nodes if node.op in BATCHES)
        for found in stack(node.step)
    }


def may_run_in_parallel(pipeline: Pipeline) -> bool:
    """Whether no number of threads could change what becomes of an example.

    Python code may keep state, and two operations with one seed draw alike only while they keep in step.
    """
    batches = [node for nodes in pipeline.of(*BATCHES).values() for node in nodes]
    made = {*upstream(batches)}
    for examples, nodes in pipeline.nodes.items():
        made.update(node for node in examples.trace.nodes if not examples.sources_of(node).isdisjoint(nodes))
    return not any(
        node.op == Op.UNSEEN
        or node.op.endswith(("py_func", "_function", "print", "Print"))
        or (
            node.op not in (*BATCHES, *PRODUCERS, PROVIDER, PARALLEL_READ)
            and node.constant("seed") is not None
        )
        for node in made
    )


def takes_constants(work: Work, site: QueueCall) -> bool:
    """Whether a batch is filled from tensors that never change. A caller out of sight may pass anything."""
    for examples, nodes in work.pipeline.nodes.items():
        for batch in (node for node in nodes if node in site.nodes):
            inputs = upstream(batch.inputs)
            values = [
                batch.facts["example"],
                *(value for node in inputs if node.op != "constant" for value in node.arguments.values()),
            ]
            is_unsure = any(isinstance(leaf, Unknown) for value in values for leaf in leaves(value))
            has_lost = any(
                escape.nodes and escape.step.time < batch.time for escape in examples.trace.escapes
            )
            if is_unsure and (batch.time > examples.trace.probes_start or has_lost or not _is_many(batch)):
                return False
            if any(node.kind is not Kind.PURE or node.value_kind is not ValueKind.TENSOR for node in inputs):
                return False
    return True


def _is_many(batch: Node) -> bool:
    return batch.constant("enqueue_many") is True or batch.facts["symbol"] == ".enqueue_many"


def check(work: Work, region: Region, silenced: set[ast.AST], shared: set[ast.AST]) -> None:
    for examples, nodes in work.pipeline.nodes.items():
        trace, sources = examples.trace, set(filter(is_source, nodes))
        if not trace.complete or work.traces.may_have_missed(nodes[0].step.frame.module):
            raise Blocked(nodes[0], TOO_LARGE)
        for node in trace.nodes:
            if (
                node.op not in BATCHES
                and _OTHER_QUEUES.search(node.op)
                and examples.sources_of(node) & sources
            ):
                raise Blocked(node, "puts the examples into another kind of queue")
            if node.step.statement in shared and _is_misplaced(examples, region, node):
                raise Blocked(node, summaries.NOT_IN_A_MAP)
        inside = [node for node in region.nodes(trace) if node.step.statement not in silenced | shared]
        check_inside(trace, region, inside)
        ends = [given for node in nodes if node.op in BATCHES for given in _enqueued(node)]
        parts = {part for source in sources for part in examples.consumers.get(source, ())}
        parts |= {n for n in trace.nodes if _takes_apart(n, region)}
        for node in captured(inside, ends, sources | parts):
            if not examples.sources_of(node) & sources or node.op != Op.CHOICE:
                if examples.sources_of(node) and node.step.statement not in region.unbatched:
                    raise Blocked(node, "works on a single example where it cannot be moved")
                check_captured(node)
        handed_out = _handed_out(work, examples)
        private = {
            node
            for node in (*inside, *(part for part in parts if part.expression in work.routes.flowing))
            if node.value_kind is ValueKind.TENSOR and (node not in handed_out or examples.is_batched(node))
        }
        check_leaks(trace, region, private)
        for node in inside if region.observed else ():
            if any(given in private and _was_batched_by(examples, given, node) for given in node.inputs):
                raise Blocked(node, "uses a single example beside its batch")
        if region.observed and Fallback.SINGLES not in work.fallbacks:
            gone = (
                node for node in trace.nodes if node.op in BATCHES or node.step.statement in silenced | shared
            )
            if is_evaluated_outside(trace, region, private, {*inside, *gone}):
                raise NeedsFallback(Fallback.SINGLES)
        summaries.check_merged(examples, silenced | shared)


def _takes_apart(node: Node, region: Region) -> bool:
    """Whether it only lists or unpacks what an opening gives."""
    if node.op == Op.ITEM:
        return getattr(node.step.statement, "value", None) in region.opened
    return node.op == "builtins.list" and node.expression in region.opened


def _enqueued(batch: Node) -> list[Node]:
    """Its inputs, but for a size that is only a size."""
    others = nodes_in(*(value for name, value in batch.arguments.items() if name != "batch_size"))
    return [node for node in batch.inputs if node in others or "batch_size" not in batch.arguments]


def _is_misplaced(examples: Examples, region: Region, summary: Node) -> bool:
    """For one that stays for other callers: they must not lose a summary of their own iterator's batches."""
    if examples.is_batched(summary):
        return not region.holds(summary.step)
    return region.holds(summary.step) and any(s.op == Op.GET_NEXT for s in examples.sources_of(summary))


def _was_batched_by(examples: Examples, given: Node, user: Node) -> bool:
    """Whether all the batches of a tensor come before its user, which is then in another map function."""
    batches = [batch for source in examples.sources_of(given) for batch in examples.batches.get(source, ())]
    is_late = batches and all(b.time < user.time and not exclude_each_other(b, user) for b in batches)
    return bool(is_late) and user.value_kind is not ValueKind.SHAPE


def _handed_out(work: Work, examples: Examples) -> set[Node]:
    """What callers that do not batch now get from an iterator."""
    found = set()
    for frame in examples.trace.frames:
        if frame.node in work.routes.returning:
            found.update(held_by(frame.result))
        elif isinstance(frame.node, ast.FunctionDef) and frame.node in work.routes.keeping:
            slots = getattr(getattr(frame.slots.get("self"), "value", None), "slots", {})
            names = (path.removeprefix("self.") for path in work.routes.keeping[frame.node])
            found.update(nodes_in(*(slots[name].value for name in names if name in slots)))
    return found


def uncounted_epochs(work: Work) -> list[Node]:
    """Producers whose epoch counter, a local variable, nothing initialised: the program could not run."""
    found = {}
    for examples, nodes in work.pipeline.nodes.items():
        trace = examples.trace
        modules = {frame.module for frame in trace.frames}
        is_started = any(
            node.op == Op.START_THREADS and node.time < trace.probes_start for node in trace.nodes
        )
        if is_started and not is_managed(trace) and not any(map(_names_local_variables, modules)):
            for node in nodes:
                if node.op in PRODUCERS and node.constant("num_epochs") not in (None, ...):
                    found[node.expression] = node
    return list(found.values())


def _names_local_variables(module: Module) -> bool:
    return any("local_variables" in name.lower() for name in (*module.index.attributes, *module.index.reads))
