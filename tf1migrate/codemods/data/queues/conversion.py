"""Convert one pipeline, in every function and file that it runs through."""

from __future__ import annotations

import ast
from functools import partial

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.scopes import parent
from tf1migrate.analysis.tf_models.queues import BATCHES, BUCKETS, PREFETCH, PRODUCERS, READERS
from tf1migrate.codemods.data.queues import helpers, safety, summaries
from tf1migrate.codemods.data.queues.batches import Batch
from tf1migrate.codemods.data.queues.buckets import Buckets
from tf1migrate.codemods.data.queues.consumers import check_queue, check_reader
from tf1migrate.codemods.data.queues.fillings import Filling
from tf1migrate.codemods.data.queues.pipelines import is_filled
from tf1migrate.codemods.data.queues.prefetching import Prefetch
from tf1migrate.codemods.data.queues.sources import rewrite_sources
from tf1migrate.codemods.data.queues.work import Work
from tf1migrate.codemods.data.streams.captures import Region
from tf1migrate.codemods.data.streams.chains import Chain, Namer
from tf1migrate.codemods.data.streams.flows import Sink
from tf1migrate.codemods.data.streams.module_edits import ModuleEdits
from tf1migrate.codemods.data.streams.structures import Element
from tf1migrate.codemods.data.streams.traces import stack
from tf1migrate.codemods.data.streams.variables import home_of
from tf1migrate.codemods.data.streams.walk import Walk
from tf1migrate.core.imports import TF

_KINDS = {BUCKETS: Buckets, PREFETCH: Prefetch, Op.FILLING: Filling}


def convert(work: Work) -> None:
    """Raises `Blocked`, or `Needs`."""
    batches = [_KINDS.get(site.op, Batch)(work, site) for site in work.of(*BATCHES)]
    _note_copies(work, batches)
    silenced, kept = summaries.silence(work)
    for examples, nodes in work.pipeline.nodes.items():
        for node in nodes:
            if node.op in PRODUCERS or is_filled(node):
                check_queue(work, examples, node, silenced)
            elif node.op in READERS:
                check_reader(work, examples, node)
    for copies, site in work.copies.items():
        copies.keep_one(site.edits)
    rewrite_sources(work)
    helpers.rewrite_helpers(work)
    for batch in batches:
        _add_sinks(work, batch)
    safety.check(work, _walk(work, batches, silenced), silenced, kept)
    if place := work.iterators.left_to_callers:
        work.review(
            place,
            "this iterator needs an initializer, and no caller is in sight; callers must run "
            "`tables_initializer()` where they started the queue runners, as a Supervisor does",
        )


def _note_copies(work: Work, batches: list[Batch]) -> None:
    work.copies = {batch.copies: batch.site for batch in batches if batch.copies}
    for copies in work.copies:
        inside = set(ast.walk(copies.whole))
        work.opened |= copies.discarded
        for call, site in work.sites.items():
            callers = (step.frame.call for node in site.nodes for step in stack(node.step))
            if call in inside or not inside.isdisjoint(callers):
                work.copied[call] = copies
                if site.argument("num_epochs") or site.op == Op.GET_NEXT:
                    raise site.blocked("gives each thread of a join all the data")


def _add_sinks(work: Work, batch: Batch) -> None:
    site = batch.site
    job = work.job(site.edits.module, site.call)
    job.ignored.update(batch.replaced)
    if site.op == Op.FILLING and isinstance(enqueues := parent(site.call), ast.ListComp):
        job.ignored.add(enqueues)
    if batch.appended:
        for member in batch.appended:
            finish = partial(_append, site.edits, member)
            job.sinks.append(
                Sink(member, [member], partial(batch.element, member), finish, allows_single=False)
            )
        mixed = partial(_mixed, site.edits.code(batch.tensors))
        job.sinks.append(Sink(site.call, [], partial(Element, ""), batch.finish, without_flow=mixed))
    elif batch.members:
        chains: list[tuple[Chain, Namer]] = []
        for member in batch.members:
            job.sinks.append(
                Sink(member, [member], partial(batch.element, member), partial(_mix, batch, chains))
            )
    else:
        job.sinks.append(_sink(work, batch))


def _sink(work: Work, batch: Batch) -> Sink:
    example = batch.tensors
    if batch.copies and example is batch.copies.whole and batch.copies.one not in work.routes.flowing:
        example = batch.copies.one
    sink = Sink(batch.site.call, batch.carriers, partial(batch.element, example), batch.finish)
    sink.parallel_calls = batch.parallel_calls
    sink.hoist = batch.hoist if type(batch) is Batch and not batch.copies else None
    if safety.takes_constants(work, batch.site):
        sink.without_flow = lambda: Chain(
            f"{TF}.data.Dataset.from_tensors({sink.element().operand}).repeat()"
        )
    return sink


def _append(edits: ModuleEdits, member: ast.expr, chain: Chain, namer: Namer) -> None:
    edits.replace(member, chain.code)


def _mix(batch: Batch, chains: list[tuple[Chain, Namer]], chain: Chain, namer: Namer) -> None:
    chains.append((chain, namer))
    if len(chains) == len(batch.members):
        batch.finish(_mixed(f"[{', '.join(one.code for one, _ in chains)}]"), chains[0][1])


def _mixed(datasets: str) -> Chain:
    """Threads enqueue in no fixed order, until the last runs dry."""
    return Chain(f"{TF}.data.Dataset.sample_from_datasets({datasets})")


def _walk(work: Work, batches: list[Batch], silenced: set[ast.AST]) -> Region:
    region, draws = Region(rewritten=set(silenced)), safety.draws_of(work.pipeline)
    is_threaded = batches and all(batch.has_threads for batch in batches)
    is_parallel = is_threaded and safety.may_run_in_parallel(work.pipeline)
    may_share = work.routes.has_rivals or any(batch.appended or batch.members for batch in batches)
    for home, (module, job) in work.jobs.items():
        job.parallel_calls = f"{TF}.data.AUTOTUNE" if is_parallel else ""
        job.ignored |= {*silenced, *(copies.whole for copies in work.copies)}
        job.draws = {statement for statement in draws if home_of(statement) is home}
        job.share = partial(work.iterators.shared, work.files[module]) if may_share else None
        walk = Walk(work.traces, work.files[module], home, job)
        walk.run()
        region.add(walk)
        if work.iterators.are_initializable and (walk.unbatched or job.kept_is_read):
            raise walk.edits.blocked(
                walk.places[0], "takes single examples from a dataset that needs an initializer"
            )
    return region
