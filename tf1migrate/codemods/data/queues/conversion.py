"""Convert one pipeline, in every function and file that it runs through."""

from __future__ import annotations

import ast
from functools import partial

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.scopes import statement_of
from tf1migrate.analysis.tf_models.queues import BATCHES, BUCKETS, FILLING, PREFETCH, PRODUCERS, READERS
from tf1migrate.codemods.data.queues import helpers, safety
from tf1migrate.codemods.data.queues.batches import Batch
from tf1migrate.codemods.data.queues.buckets import Buckets
from tf1migrate.codemods.data.queues.iterators import Iterators
from tf1migrate.codemods.data.queues.pipelines import Pipeline, is_filled, is_source
from tf1migrate.codemods.data.queues.prefetching import Prefetch
from tf1migrate.codemods.data.queues.producers import check_consumers, patterns_of
from tf1migrate.codemods.data.queues.queue_call import QueueCall
from tf1migrate.codemods.data.queues.readers import check_reader
from tf1migrate.codemods.data.queues.routes import routes_of
from tf1migrate.codemods.data.queues.rules import QUEUE_PIPELINE
from tf1migrate.codemods.data.queues.runners import Filling
from tf1migrate.codemods.data.queues.sources import rewrite_sources
from tf1migrate.codemods.data.streams.captures import Region
from tf1migrate.codemods.data.streams.chains import Chain, Namer
from tf1migrate.codemods.data.streams.flows import Job, Opening, Sink
from tf1migrate.codemods.data.streams.module_edits import ModuleEdits, PlanEdits
from tf1migrate.codemods.data.streams.traces import Traces, stack
from tf1migrate.codemods.data.streams.variables import home_of, is_unconditional
from tf1migrate.codemods.data.streams.walk import Walk
from tf1migrate.core.findings import Finding, Level, Location
from tf1migrate.core.imports import TF

_KINDS = {BUCKETS: Buckets, PREFETCH: Prefetch, FILLING: Filling}


class Conversion:
    def __init__(self, traces: Traces, pipeline: Pipeline, files: PlanEdits) -> None:
        self.traces = traces
        self.pipeline = pipeline
        self.files = files
        self.findings: list[Finding] = []
        safety.check_sources(pipeline)
        self.routes = routes_of(pipeline)
        self.sites = {
            call: QueueCall(call, nodes, files[nodes[0].step.frame.module])
            for call, nodes in pipeline.sites.items()
        }
        self.globbed = {
            pattern
            for examples, nodes in pipeline.nodes.items()
            for node in nodes
            if node.op == "train.string_input_producer"
            for pattern in patterns_of(examples, node)
        }
        self.iterators = Iterators(pipeline, files, self.globbed)
        self._batches = [_KINDS.get(site.op, Batch)(traces, site) for site in self.of(*BATCHES)]
        self._copies = {batch.copies: batch.site for batch in self._batches if batch.copies}
        self._jobs: dict[ast.FunctionDef | ast.Module, tuple[Module, Job]] = {}
        self._opened: set[ast.AST] = {node for copies in self._copies for node in copies.discarded}

    def run(self) -> None:
        joined = self._joined()
        for examples, nodes in self.pipeline.nodes.items():
            for node in nodes:
                if node.op in PRODUCERS or is_filled(node):
                    check_consumers(examples, node, joined)
                elif node.op in READERS:
                    check_reader(examples, node)
        silenced, shared = safety.silence_summaries(self)
        for copies, site in self._copies.items():
            copies.keep_one(site)
        rewrite_sources(self, joined)
        helpers.rewrite_helpers(self)
        for batch in self._batches:
            self._end(batch)
        safety.check(self, self._walk(silenced), silenced, shared)
        if place := self.iterators.left_to_callers:
            self.review(
                place,
                "this iterator needs an initializer, and no caller is in sight; callers must run "
                "`tables_initializer()` where they started the queue runners, as a Supervisor does",
            )

    def of(self, *ops: str) -> list[QueueCall]:
        return [site for site in self.sites.values() if site.op in ops]

    def job(self, module: Module, place: ast.AST) -> Job:
        home = place if isinstance(place, ast.FunctionDef) else home_of(place)
        return self._jobs.setdefault(home, (module, Job()))[1]

    def review(self, place: Location, message: str) -> None:
        self.findings.append(QUEUE_PIPELINE.finding(Level.REVIEW, place, message))

    def open(self, edits: ModuleEdits, opening: Opening, call: ast.Call) -> None:
        """Examples that are not on their way to a batch come from an iterator, where they were read."""
        expression = opening.expression
        if call in self._opened:
            return
        self._opened.add(call)
        if call in self.routes.flowing:
            for copies in self._copies:
                if copies.one is expression and isinstance(copies.whole, ast.expr):
                    opening.expression = copies.whole
            self.job(edits.module, call).openings.append(opening)
            return
        statement, code = statement_of(expression), opening.dataset.code
        if is_unconditional(expression) and call in self.sites:
            variable = partial(edits.new_name, statement, "dataset", f"{opening.noun}_dataset")
            code = opening.dataset.in_variable(edits, expression, variable)
        code = self.iterators.next_of(edits, expression, code)
        edits.replace(expression, f"list({code})" if opening.stays_a_list else code)
        target = opening.name or opening.target and edits.code(opening.target)
        if target and isinstance(statement, ast.Assign):
            edits.replace(statement.targets[0], target)

    def _joined(self) -> set[ast.AST]:
        """The reads that are made once for each copy of an example."""
        inside = {node for copies in self._copies for node in ast.walk(copies.whole)}
        return {
            call
            for call, site in self.sites.items()
            for node in filter(is_source, site.nodes)
            if call in inside or any(step.frame.call in inside for step in stack(node.step))
        }

    def _end(self, batch: Batch) -> None:
        site, sinks = batch.site, self.job(batch.site.edits.module, batch.site.call).sinks
        self.job(site.edits.module, site.call).ignored.update(batch.replaced)
        if batch.members:
            chains: list[tuple[Chain, Namer]] = []
            for member in batch.members:
                sinks.append(
                    Sink(member, [member], partial(batch.element, member), partial(self._mix, batch, chains))
                )
            return
        example = batch.tensors
        if batch.copies and example is batch.copies.whole and batch.copies.one not in self.routes.flowing:
            example = batch.copies.one
        sink = Sink(site.call, batch.carriers, partial(batch.element, example), partial(self._finish, batch))
        sink.parallel_calls = batch.parallel_calls
        if safety.takes_constants(self, site):
            sink.without_flow = lambda: Chain(
                f"{TF}.data.Dataset.from_tensors({sink.element().operand}).repeat()"
            )
        sinks.append(sink)

    def _mix(self, batch: Batch, chains: list[tuple[Chain, Namer]], chain: Chain, namer: Namer) -> None:
        """Threads with sources of their own enqueue in no fixed order, until the last runs dry."""
        chains.append((chain, namer))
        if len(chains) == len(batch.members):
            datasets = ", ".join(one.code for one, _ in chains)
            self._finish(batch, Chain(f"{TF}.data.Dataset.sample_from_datasets([{datasets}])"), chains[0][1])

    def _finish(self, batch: Batch, chain: Chain, namer: Namer) -> None:
        batch.finish(chain, namer, self.iterators, self.files)

    def _walk(self, silenced: set[ast.AST]) -> Region:
        region, draws = Region(rewritten=set(silenced)), safety.draws_of(self.pipeline)
        is_threaded = self._batches and all(batch.has_threads for batch in self._batches)
        is_parallel = is_threaded and safety.may_run_in_parallel(self.pipeline)
        for home, (module, job) in self._jobs.items():
            job.parallel_calls = f"{TF}.data.AUTOTUNE" if is_parallel else ""
            job.ignored |= {*silenced, *(copies.whole for copies in self._copies)}
            job.draws = {statement for statement in draws if home_of(statement) is home}
            walk = Walk(self.traces, self.files[module], home, job)
            walk.run()
            region.add(walk)
            if self.iterators.are_initializable and (walk.unbatched or job.kept_is_read):
                raise walk.edits.blocked(walk.places[0], "uses a lookup table both with a batch and without")
        return region
