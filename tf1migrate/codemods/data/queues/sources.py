"""Rewrite the start of a pipeline: its producers, its readers and their reads."""

from __future__ import annotations

import ast

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.values import Unknown, ValueKind, held_by, leaves, nodes_in
from tf1migrate.analysis.scopes import parent, statement_of
from tf1migrate.analysis.tf_models.queues import (
    DEQUEUES,
    PARALLEL_READ,
    PRODUCERS,
    PROVIDER,
    QUEUES,
    READERS,
    READS,
    RUNNER,
    SLICE_PRODUCER,
)
from tf1migrate.codemods.blocked import Blocked
from tf1migrate.codemods.data.inputs.conversion import element_opening
from tf1migrate.codemods.data.inputs.iterators import iterator_at
from tf1migrate.codemods.data.queues.fallbacks import Fallback, NeedsFallback
from tf1migrate.codemods.data.queues.keys import opening_of
from tf1migrate.codemods.data.queues.pipelines import frames_of, is_fed, is_filled
from tf1migrate.codemods.data.queues.producers import Producer
from tf1migrate.codemods.data.queues.providers import rewrite_parallel_read, rewrite_provider
from tf1migrate.codemods.data.queues.queue_call import QueueCall, means_the_same
from tf1migrate.codemods.data.queues.reader_objects import is_named, rewrite_with_objects
from tf1migrate.codemods.data.queues.readers import FIXED_LENGTH, WHOLE_FILE, Read, remove_reader
from tf1migrate.codemods.data.queues.stocks import stock_of
from tf1migrate.codemods.data.queues.work import Work
from tf1migrate.codemods.data.streams.callers import has_callers
from tf1migrate.codemods.data.streams.chains import Chain
from tf1migrate.codemods.data.streams.flows import Opening
from tf1migrate.codemods.data.streams.structures import Structure, must_stay_a_list, shared_code, structure_of
from tf1migrate.codemods.data.streams.variables import Variables, home_of, is_unconditional
from tf1migrate.core.imports import TF, support
from tf1migrate.source.syntax import block_of


def rewrite_sources(work: Work) -> None:
    for pattern in {node.expression: node for node in work.globbed}.values():
        edits = work.files[pattern.step.frame.module]
        edits.replace(
            pattern.expression, f"sorted({TF}.io.gfile.glob({edits.code(pattern.sources['pattern'])}))"
        )
    producers = {site.call: Producer(work.traces, site, work.globbed) for site in work.of(*PRODUCERS)}
    for site in work.of(*QUEUES):
        if stock := stock_of(site.nodes[0]):
            if site.call in work.shared_queues:
                raise site.blocked("makes a queue that the program fills, and that several readers share")
            stock.to_dataset(site)
    for site in work.of(FIXED_LENGTH):
        if site.is_set("hop_bytes", 0):
            raise site.blocked("reads records that overlap or have gaps (`hop_bytes`)")
    for site in work.of(*READS):
        _check_queue(work, site)
    if Fallback.READER_OBJECTS in work.fallbacks:
        for producer in producers.values():
            _rewrite_producer(work, producer)
        rewrite_with_objects(work)
    else:
        _rewrite_reads(work, producers)
    for site in work.of(PROVIDER):
        rewrite_provider(work, site)
    for site in work.of(PARALLEL_READ):
        rewrite_parallel_read(work, site)
    for site in work.of(Op.GET_NEXT):
        work.open(site.edits, _iterated(work, site), site.call)
    for site in work.of(*DEQUEUES):
        work.open(site.edits, _dequeued(work, site), site.call)


def _rewrite_reads(work: Work, producers: dict[ast.Call, Producer]) -> None:
    reads = [_read(work, site) for site in work.of(*READS)]
    alone = (read for read in reads if read.site.call not in work.copied)
    fused = {r: own for r in alone if (own := _own(r, producers)) and own.site.call not in work.shared_queues}
    for producer in producers.values():
        if producer not in fused.values():
            _rewrite_producer(work, producer)
    for site in work.of(*READERS):
        remove_reader(work.traces, site)
    for read in reads:
        edits, call = read.site.edits, read.site.call
        if own := fused.get(read):
            chain = read.dataset(edits.code(own.items)).then(own.repeat)
            if statement_of(own.site.call) is not statement_of(call):
                edits.remove(statement_of(own.site.call))
        else:
            chain = read.dataset(read.site.code("queue"), _count_readers(work, read))
        work.open(edits, opening_of(call, chain, read.noun, read.uses_key), call)


def _iterated(work: Work, site: QueueCall) -> Opening:
    """The iterator's own dataset, if nothing else needs the iterator."""
    iterator = getattr(site.call.func, "value", None)
    if not isinstance(site.call.func, ast.Attribute) or site.call.func.attr != "get_next" or not iterator:
        raise site.blocked("reads an iterator in a way that cannot be followed")
    made = iterator_at(work.traces.project, site.edits.module, iterator)
    if made and "one_shot" in made.method:
        return element_opening(work.traces, site.edits, site.call, made.to_dataset(site.edits))
    if Fallback.INITIALIZERS not in work.fallbacks:
        raise NeedsFallback(Fallback.INITIALIZERS)
    return element_opening(work.traces, site.edits, site.call, shared_code(site.edits.code(iterator)))


def _dequeued(work: Work, site: QueueCall) -> Opening:
    assert isinstance(site.call.func, ast.Attribute)
    chain, structure = (
        Chain(site.edits.code(site.call.func.value)),
        structure_of(work.traces.values(site.call)),
    )
    pads = any("Padding" in queue.op for node in site.nodes for queue in nodes_in(node.arguments["self"]))
    queues = [queue for node in site.nodes for queue in nodes_in(node.arguments["self"])]
    if len(packed := {queue.expression in work.packed_queues for queue in queues}) > 1 or not (
        structure or any(packed)
    ):
        raise site.blocked("takes from queues of different kinds")
    structure = structure if structure and not any(packed) else Structure.PACKED
    if any(map(is_fed, site.nodes)):
        _check_fed(work, site)
        chain = Chain(f"{support('pipelines')}.dequeued({chain.code})")
    elif site.op != ".dequeue":
        if any(
            n.value_kind is not ValueKind.SHAPE for node in site.nodes for n in nodes_in(node.arguments["n"])
        ):
            raise site.blocked("has a tensor for the number of its items")
        remainder = ", drop_remainder=True" * (site.op == ".dequeue_many")
        chain = chain.then(f".{'padded_' * pads}batch({site.code('n')}{remainder})")
        if any(work.buffers_batches(queue.expression) for queue in queues):
            chain = chain.then(f".prefetch({TF}.data.AUTOTUNE)")
    is_list = structure is Structure.LIST and must_stay_a_list(work.traces, site.call)
    return Opening(site.call, chain, structure, "item", stays_a_list=is_list)


def _check_fed(work: Work, site: QueueCall) -> None:
    """The queue stays. A dataset cannot tell its end from a failure, so nothing may close it."""
    if Fallback.INITIALIZERS not in work.fallbacks:
        raise NeedsFallback(Fallback.INITIALIZERS)
    queues = {queue for node in site.nodes for queue in nodes_in(node.arguments["self"])}
    if not all(map(is_fed, site.nodes)):
        raise site.blocked("takes from queues of different kinds")
    for trace in work.traces.reaching(site.call):
        for node in trace.nodes:
            if node.op in (".close", RUNNER) and not queues.isdisjoint(nodes_in(*node.arguments.values())):
                raise Blocked(node, "may close a queue that the program feeds")
        for escape in trace.escapes:
            if not queues.isdisjoint(escape.nodes):
                raise Blocked(escape.step, "hands the queue to code that cannot be followed")
        for module in dict.fromkeys(frame.module for frame in trace.frames):
            unseen = (m for m in module.index.attributes.get("close", ()) if not work.traces.values(m))
            if method := next((m for m in unseen if "queue" in ast.unparse(m).lower()), None):
                raise Blocked(module.location(method), "may close a queue that the program feeds")


def _rewrite_producer(work: Work, producer: Producer) -> None:
    site, above = producer.site, parent(producer.site.call)
    if site.op == SLICE_PRODUCER:
        is_list = must_stay_a_list(work.traces, site.call)
        work.open(
            site.edits,
            Opening(site.call, producer.dataset(), Structure.LIST, stays_a_list=is_list),
            site.call,
        )
        return
    chain = producer.dataset()
    shares = site.call in work.shared_queues
    if isinstance(above, ast.Assign) and len(above.targets) == 1 and isinstance(above.targets[0], ast.Name):
        work.assign_queue(site.edits, above, above.targets[0].id, chain, shares)
    elif shares and not is_unconditional(site.call):
        raise site.blocked("makes a queue that several readers share, inside a larger expression")
    else:
        code = (
            work.iterators.shared(site.edits, statement_of(site.call), chain.code) if shares else chain.code
        )
        site.edits.replace(site.call, code)
    if _goes_out_of_sight(work, site):
        message = "this queue is now a dataset, and no code in sight reads it; change the code that does"
        work.review(site.nodes[0].location, message)


def _goes_out_of_sight(work: Work, site: QueueCall) -> bool:
    for examples, nodes in work.pipeline.nodes.items():
        for node in nodes:
            if (
                node in site.nodes
                and node.time > examples.trace.probes_start
                and not examples.consumers.get(node)
            ):
                outermost = frames_of(node)[-2:][0]
                if node in held_by(outermost.result) + held_by(outermost.receiver):
                    return True
    return False


def _read(work: Work, site: QueueCall) -> Read:
    readers = {reader.expression for node in site.nodes for reader in nodes_in(node.arguments["self"])}
    reader = next((found for found in work.of(*READERS) if readers == {found.call}), None)
    if reader is None or len({node.op for node in reader.nodes}) > 1 or not is_named(work, reader.nodes[0]):
        raise NeedsFallback(Fallback.READER_OBJECTS)
    return Read(work.traces, site, reader)


def _check_queue(work: Work, site: QueueCall) -> None:
    queues = [leaf for node in site.nodes for leaf in leaves(node.arguments.get("queue") or Unknown())]
    if not all(queue.op in PRODUCERS or is_filled(queue) or stock_of(queue) for queue in nodes_in(*queues)):
        raise site.blocked("reads from a queue that is no input producer")
    if any(isinstance(queue, Unknown) for queue in queues):
        home, name = home_of(site.call), site.code("queue")
        if (
            not isinstance(home, ast.FunctionDef)
            or name not in [parameter.arg for parameter in home.args.args]
            or has_callers(work.traces, site.edits.module, home)
        ):
            raise site.blocked("reads from a queue that cannot be followed back to its producer")
        work.review(
            site.nodes[0].location,
            f"`{name}` is now a dataset of file names, and no caller is in sight; pass "
            "`tf.data.Dataset.from_tensor_slices(files).repeat()` in place of the queue",
        )


def _own(read: Read, producers: dict[ast.Call, Producer]) -> Producer | None:
    """A producer that only hands this read its files in order, so that the dataset can take them itself."""
    queue: ast.AST | None = read.site.required("queue")
    if isinstance(queue, ast.Name):
        variables = Variables(read.site.edits.module, home_of(queue))
        bindings = variables.scope.bindings.get(queue.id, [])
        made = parent(bindings[0]) if len(bindings) == 1 and variables.uses(queue.id) == [queue] else None
        is_near = (
            isinstance(made, ast.Assign) and len(made.targets) == 1 and made in block_of(statement_of(queue))
        )
        queue = getattr(made, "value", None) if is_near else None
    producer = producers.get(queue) if isinstance(queue, ast.Call) else None
    if producer is None or producer.shuffles is not False or not read.is_plain:
        return None
    arguments = [*producer.site.call.args, *(keyword.value for keyword in producer.site.call.keywords)]
    return producer if means_the_same(producer.site, read.site, *arguments) else None


def _count_readers(work: Work, read: Read) -> str:
    """Code for how many files were open at once; empty for one."""
    copies = work.copied.get(read.reader.call)
    if copies is None or read.site.call not in work.copied or read.reader.op == WHOLE_FILE:
        return ""
    if copies.count and home_of(copies.count) is home_of(read.site.call):
        return "" if ast.unparse(copies.count) == "1" else read.site.edits.code(copies.count)
    queues = [node.arguments.get("queue") for node in read.site.nodes]
    counts = {queues.count(queue) for queue in queues}
    is_counted = not any(control.repeats for node in read.site.nodes for control in node.step.control)
    if is_counted and len(counts) == 1:
        return str(counts.pop()) if counts != {1} else ""
    work.review(
        read.site.nodes[0].location,
        "several readers took turns here, and the dataset reads one file at a time, which mixes less; "
        "use `interleave` with the number of readers if that matters",
    )
    return ""
