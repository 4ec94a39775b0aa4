"""Convert one pipeline, in every function and file that it runs through."""

from __future__ import annotations

import ast
from functools import partial
from itertools import combinations, product

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.scopes import parent
from tf1migrate.analysis.tf_models.queues import (
    BATCHES,
    BUCKETS,
    FILTERING,
    NUMBERED_BUCKETS,
    PREFETCH,
    PRODUCERS,
    READERS,
)
from tf1migrate.codemods.blocked import Blocked
from tf1migrate.codemods.data.queues import helpers, safety, summaries
from tf1migrate.codemods.data.queues.batches import Batch
from tf1migrate.codemods.data.queues.buckets import Buckets, NumberedBuckets
from tf1migrate.codemods.data.queues.consumers import check_queue, check_reader
from tf1migrate.codemods.data.queues.fallbacks import Fallback, NeedsFallback
from tf1migrate.codemods.data.queues.fed_sizes import FedSize
from tf1migrate.codemods.data.queues.fillings import Filling
from tf1migrate.codemods.data.queues.filters import FilteredBatch
from tf1migrate.codemods.data.queues.pipelines import exclude_each_other, is_filled
from tf1migrate.codemods.data.queues.prefetching import Prefetch
from tf1migrate.codemods.data.queues.queue_call import QueueCall
from tf1migrate.codemods.data.queues.relays import appending, relay_datasets
from tf1migrate.codemods.data.queues.sources import rewrite_sources
from tf1migrate.codemods.data.queues.stocks import stock_of
from tf1migrate.codemods.data.queues.work import Work
from tf1migrate.codemods.data.streams.captures import Region
from tf1migrate.codemods.data.streams.chains import Chain, Namer
from tf1migrate.codemods.data.streams.flows import Sink
from tf1migrate.codemods.data.streams.module_edits import ModuleEdits
from tf1migrate.codemods.data.streams.structures import Element
from tf1migrate.codemods.data.streams.traces import stack
from tf1migrate.codemods.data.streams.variables import home_of
from tf1migrate.codemods.data.streams.walk import Walk
from tf1migrate.core.imports import TF, support

_KINDS = {BUCKETS: Buckets, NUMBERED_BUCKETS: NumberedBuckets, PREFETCH: Prefetch, Op.FILLING: Filling}
_KINDS |= dict.fromkeys(FILTERING, FilteredBatch)


def convert(work: Work) -> None:
    """Raises `Blocked`, or `Needs`."""
    batches = [_KINDS.get(site.op, _plain_kind(site))(work, site) for site in work.of(*BATCHES)]
    _note_copies(work, batches)
    _check_lists(batches)
    work.opened.update(filter(None, (batch.comprehended for batch in batches)))
    silenced, kept = summaries.silence(work)
    for examples, nodes in work.pipeline.nodes.items():
        for node in nodes:
            if node.op in PRODUCERS or is_filled(node):
                check_queue(work, examples, node, silenced)
            elif stock := stock_of(node):
                check_queue(work, examples, node, silenced.union(stock.statements))
            elif node.op in READERS:
                check_reader(work, examples, node)
    for copies, site in work.copies.items():
        copies.keep_one(site.edits)
    rewrite_sources(work)
    helpers.rewrite_helpers(work)
    for function, loop in work.routes.relaying.items():
        relay_datasets(work, function, loop)
    for batch in batches:
        _add_sinks(work, batch)
    safety.check(work, _walk(work, batches, silenced), silenced, kept)
    if place := work.iterators.left_to_callers:
        work.review(
            place,
            "this iterator needs an initializer, and no caller is in sight; callers must run "
            "`tables_initializer()` where they started the queue runners, as a Supervisor does",
        )


def _plain_kind(site: QueueCall) -> type[Batch]:
    return FedSize if site.has_tensor("batch_size") else Batch


def _check_lists(batches: list[Batch]) -> None:
    """A list of datasets can serve several joins, if only one of them is ever made."""
    for one, other in combinations(batches, 2):
        if one.appended and one.appended == other.appended:
            pairs = (
                pair for pair in product(one.site.nodes, other.site.nodes) if pair[0].frame is pair[1].frame
            )
            has_shapes = one.site.argument("shapes") or other.site.argument("shapes")
            if has_shapes or not all(exclude_each_other(*pair) for pair in pairs):
                raise other.site.blocked("joins a list of examples that another join takes too")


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
    job.queues.update(batch.replaced)
    if site.op == Op.FILLING and isinstance(enqueues := parent(site.call), ast.ListComp):
        job.ignored.add(enqueues)
    if batch.appended or batch.comprehended:
        for member in batch.appended:
            if any(sink.node is member for sink in job.sinks):
                continue  # another join takes the same list, on another path
            job.sinks.append(appending(site.edits, member, partial(batch.element, member)))
        mixed = partial(_mixed, work, site.edits.code(batch.tensors))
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


def _mix(batch: Batch, chains: list[tuple[Chain, Namer]], chain: Chain, namer: Namer) -> None:
    chains.append((chain, namer))
    if len(chains) == len(batch.members):
        batch.finish(_mixed(batch.work, f"[{', '.join(one.code for one, _ in chains)}]"), chains[0][1])


def _mixed(work: Work, datasets: str) -> Chain:
    """Threads enqueue in no fixed order, until the last runs dry."""
    if work.takes_turns:
        return Chain(f"{support('joins')}.joined({datasets})")
    return Chain(f"{TF}.data.Dataset.sample_from_datasets({datasets})")


def _shared(work: Work, edits: ModuleEdits, statement: ast.stmt, dataset: str) -> str:
    if work.routes.has_rivals or Fallback.INITIALIZERS in work.fallbacks:
        return work.iterators.shared(edits, statement, dataset + work.window)
    work.takes_turns = True
    return f"{support('joins')}.Turns({dataset})"


def _walk(work: Work, batches: list[Batch], silenced: set[ast.AST]) -> Region:
    region, draws = Region(rewritten=set(silenced)), safety.draws_of(work.pipeline)
    stays = safety.side_uses(work.pipeline, silenced)
    is_threaded = batches and all(batch.has_threads for batch in batches)
    is_parallel = is_threaded and safety.may_run_in_parallel(work.pipeline)
    may_share = work.routes.has_rivals or any(batch.appended or batch.members for batch in batches)
    for home, (module, job) in work.jobs.items():
        job.parallel_calls = f"{TF}.data.AUTOTUNE" if is_parallel else ""
        job.ignored |= {*silenced, *(copies.whole for copies in work.copies)}
        job.draws = {statement for statement in draws if home_of(statement) is home}
        job.share = partial(_shared, work, work.files[module]) if may_share else None
        job.may_observe, job.stays = True, stays
        if Fallback.SINGLES in work.fallbacks:
            job.take_one = partial(work.iterators.next_of, work.files[module])
        walk = Walk(work.traces, work.files[module], home, job)
        walk.run()
        region.add(walk)
        if walk.mapper.sets_fields and any(other.kept_is_read for _, other in work.jobs.values()):
            raise walk.edits.blocked(walk.places[0], "works on examples that other code reads singly")
        if work.takes_turns and (walk.unbatched or walk.mapper.has_zipped):
            raise NeedsFallback(Fallback.INITIALIZERS)
        if work.iterators.are_initializable and (walk.unbatched or job.kept_is_read):
            raise walk.edits.blocked(
                walk.places[0], "takes single examples from a dataset that needs an initializer"
            )
    if Fallback.SINGLES in work.fallbacks and len(region.observers) > 1:
        raise Blocked(work.pipeline.first, "gives single examples to several functions beside their batches")
    return region
