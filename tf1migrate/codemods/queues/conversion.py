"""Convert one pipeline, in every function and file that it runs through."""

from __future__ import annotations

import ast
from functools import partial

from tf1migrate.analysis.graph.queues import BATCHES, DEQUEUES, PRODUCERS, READERS, READS, SLICE_PRODUCER
from tf1migrate.analysis.graph.values import Node, Unknown, leaves, nodes_in
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.scopes import parent, statement_of
from tf1migrate.codemods.queues import helpers, safety
from tf1migrate.codemods.queues.batches import Batch
from tf1migrate.codemods.queues.iterators import Iterators, is_unconditional
from tf1migrate.codemods.queues.pipelines import Pipeline, is_source
from tf1migrate.codemods.queues.producers import Producer, check_consumers, patterns_of
from tf1migrate.codemods.queues.readers import WHOLE_FILE, Read, check_reader, means_the_same, remove_reader
from tf1migrate.codemods.queues.routes import routes_of
from tf1migrate.codemods.queues.rules import QUEUE_PIPELINE
from tf1migrate.codemods.queues.site import Site
from tf1migrate.codemods.streams.captures import Region
from tf1migrate.codemods.streams.draft import Draft, Drafts
from tf1migrate.codemods.streams.flows import Chain, Opening, Sink
from tf1migrate.codemods.streams.forms import Form, must_stay_a_list
from tf1migrate.codemods.streams.survey import Survey, references, stack
from tf1migrate.codemods.streams.variables import Variables, block_of, home_of
from tf1migrate.codemods.streams.walk import Job, Walk
from tf1migrate.core.edits import Span
from tf1migrate.core.findings import Finding, Level, Location
from tf1migrate.core.imports import TF


class Conversion:
    def __init__(self, survey: Survey, pipeline: Pipeline, drafts: Drafts) -> None:
        self.survey = survey
        self.pipeline = pipeline
        self.drafts = drafts
        self.findings: list[Finding] = []
        self.routes = routes_of(pipeline)
        self.sites = {
            call: Site(call, nodes, drafts[nodes[0].step.frame.module])
            for call, nodes in pipeline.sites.items()
        }
        self.globbed = {
            pattern
            for examples, nodes in pipeline.nodes.items()
            for node in nodes
            if node.op == "train.string_input_producer"
            for pattern in patterns_of(examples, node)
        }
        self.iterators = Iterators(pipeline, drafts, self.globbed)
        self._jobs: dict[ast.FunctionDef | ast.Module, tuple[Module, Job]] = {}
        self._copies: dict[ast.AST, ast.expr] = {}  # for each example of a `_join` form, the list of them

    def run(self) -> None:
        batches = [Batch(site) for site in self._of(*BATCHES)]
        joined = self._join(batches)
        for examples, nodes in self.pipeline.nodes.items():
            for node in nodes:
                if node.op in PRODUCERS:
                    check_consumers(examples, node, joined)
                elif node.op in READERS:
                    check_reader(examples, node)
        silenced = safety.silence_summaries(self)
        self._sources(joined)
        for function, module in self.routes.returning.items():
            helpers.return_dataset(self, module, function)
        for function, names in self.routes.taking.items():
            helpers.take_dataset(self, self.routes.modules[function], function, names)
        for keeper, paths in self.routes.keeping.items():
            users = [user for user, maker in self.routes.using.items() if maker is keeper]
            helpers.keep_dataset(self, keeper, users, paths)
        for batch in batches:
            self._end(batch)
        region, draws = Region(rewritten=set(silenced)), safety.draws_of(self.pipeline)
        for home, (module, job) in self._jobs.items():
            job.ignored |= {*silenced, *self._copies.values()}
            job.draws = {statement for statement in draws if home_of(statement) is home}
            walk = Walk(self.survey, self.drafts[module], home, job)
            walk.run()
            region.add(walk)
            if self.iterators.are_initializable and (walk.unbatched or job.kept_is_read):
                raise walk.draft.blocked(
                    job.sinks[0].node if job.sinks else home, "needs a second initializer"
                )
        safety.check(self, region, silenced)

    def job(self, module: Module, place: ast.AST) -> Job:
        home = place if isinstance(place, ast.FunctionDef) else home_of(place)
        return self._jobs.setdefault(home, (module, Job()))[1]

    def review(self, place: Location, message: str) -> None:
        self.findings.append(QUEUE_PIPELINE.finding(Level.REVIEW, place, message))

    def open(self, draft: Draft, opening: Opening, call: ast.Call) -> None:
        """Examples that are not on their way to a batch come from an iterator, where they were read."""
        expression = opening.expression
        if call in self.routes.flowing:
            opening.expression = self._copies.get(expression, expression)
            self.job(draft.module, call).openings.append(opening)
            return
        statement, code = statement_of(expression), opening.dataset()
        if is_unconditional(expression) and call in self.sites:
            variable = partial(draft.new_name, statement, "dataset", f"{opening.noun}_dataset")
            code = Chain(code, variable).in_variable(draft, expression)
        code = self.iterators.next_of(draft, expression, code)
        draft.replace(expression, f"list({code})" if opening.stays_a_list else code)
        if opening.target and isinstance(statement, ast.Assign):
            draft.replace(statement.targets[0], draft.code(opening.target))

    def _of(self, *ops: str) -> list[Site]:
        return [site for site in self.sites.values() if site.op in ops]

    def _join(self, batches: list[Batch]) -> set[ast.AST]:
        """Keep one of the copies that a `_join` form takes. Returns the reads that were made once per copy."""
        for batch in batches:
            if (copies := batch.copies) and copies not in self._copies.values():
                self._copies[batch.one] = copies
                draft = batch.site.draft
                outer, inner = draft.module.span(copies), draft.module.span(batch.one)
                draft.replace(copies, "", Span(outer.start, inner.start))
                draft.replace(copies, "", Span(inner.end, outer.end))
        inside = {node for one in self._copies for node in ast.walk(one)}
        return {
            call
            for call, site in self.sites.items()
            if is_source(site.nodes[0])
            for node in site.nodes
            if call in inside or any(step.frame.call in inside for step in stack(node.step))
        }

    def _sources(self, joined: set[ast.AST]) -> None:
        for pattern in {node.expression: node for node in self.globbed}.values():
            draft = self.drafts[pattern.step.frame.module]
            code = draft.code(pattern.sources["pattern"])
            draft.replace(pattern.expression, f"sorted({TF}.io.gfile.glob({code}))")
        producers = {s.call: Producer(self.survey, s, self.globbed) for s in self._of(*PRODUCERS)}
        reads = [self._read(site) for site in self._of(*READS)]
        fused = {
            read: p for read in reads if read.site.call not in joined and (p := self._own(read, producers))
        }
        for producer in producers.values():
            site = producer.site
            if site.op == SLICE_PRODUCER:
                is_list = must_stay_a_list(self.survey, site.call)
                self.open(
                    site.draft,
                    Opening(site.call, producer.dataset, Form.LIST, stays_a_list=is_list),
                    site.call,
                )
            elif producer not in fused.values():
                site.draft.replace(site.call, producer.dataset())
                safety.review_if_returned(self, site)
        for site in self._of(*READERS):
            remove_reader(self.survey, site)
        for read in reads:
            draft, (expression, target) = read.site.draft, read.value()
            if own := fused.get(read):
                code = read.dataset(draft.code(own.items)) + own.repeat
                if statement_of(own.site.call) is not statement_of(expression):
                    draft.drop(statement_of(own.site.call))
            else:
                readers = self._readers(read) if read.site.call in joined else 1
                code = read.dataset(draft.operand(read.site.required("queue")), readers)
            form = Form.TUPLE if read.uses_key else Form.SINGLE
            self.open(draft, Opening(expression, partial(str, code), form, read.noun, target), read.site.call)
        for site in self._of(*DEQUEUES):
            assert isinstance(site.call.func, ast.Attribute)
            code = site.draft.operand(site.call.func.value)
            if site.op != ".dequeue":
                code += f".batch({site.code('n')}{', drop_remainder=True' * (site.op == '.dequeue_many')})"
            self.open(site.draft, Opening(site.call, partial(str, code), Form.SINGLE, "item"), site.call)

    def _read(self, site: Site) -> Read:
        readers = {reader.expression for node in site.nodes for reader in nodes_in(node.arguments["self"])}
        reader = self.sites.get(readers.pop())  # type: ignore[call-overload]
        if readers or reader is None or reader.op not in READERS:
            raise site.blocked("reads with one of several readers")
        queues = [leaf for node in site.nodes for leaf in leaves(node.arguments.get("queue") or Unknown())]
        if any(isinstance(queue, Node) and queue.op not in PRODUCERS for queue in queues):
            raise site.blocked("reads from a queue that is no input producer")
        if any(isinstance(queue, Unknown) for queue in queues):
            home, name = home_of(site.call), site.code("queue")
            is_given = isinstance(home, ast.FunctionDef) and name in [given.arg for given in home.args.args]
            if not is_given or references(self.survey.project, site.draft.module, home):  # type: ignore[arg-type]
                raise site.blocked("reads from a queue that cannot be followed back to its producer")
            self.review(
                site.nodes[0].location,
                f"`{name}` is now a dataset of file names, and no caller is in sight; pass "
                "`tf.data.Dataset.from_tensor_slices(files).repeat()` in place of the queue",
            )
        return Read(self.survey, site, reader)

    def _own(self, read: Read, producers: dict[ast.Call, Producer]) -> Producer | None:
        """A producer that only hands this read its files in order, so that the dataset can take them itself."""
        queue: ast.AST | None = read.site.required("queue")
        if isinstance(queue, ast.Name):
            variables = Variables(read.site.draft.module, home_of(queue))
            bindings = variables.scope.bindings.get(queue.id, [])
            made = parent(bindings[0]) if len(bindings) == 1 and variables.uses(queue.id) == [queue] else None
            is_near = (
                isinstance(made, ast.Assign)
                and len(made.targets) == 1
                and made in block_of(statement_of(queue))
            )
            queue = getattr(made, "value", None) if is_near else None
        producer = producers.get(queue) if isinstance(queue, ast.Call) else None
        if producer is None or producer.shuffles is not False or not read.is_plain:
            return None
        arguments = [*producer.site.call.args, *(keyword.value for keyword in producer.site.call.keywords)]
        return producer if means_the_same(producer.site, read.site, *arguments) else None

    def _readers(self, read: Read) -> int:
        """How many files were open at once."""
        queues = [node.arguments.get("queue") for node in read.site.nodes]
        counts = {queues.count(queue) for queue in queues}
        is_counted = not any(c.repeats for node in read.site.nodes for c in node.step.control)
        is_shared = len({node.arguments["self"] for node in read.site.nodes}) < len(queues)
        if is_shared or read.reader.op == WHOLE_FILE:
            return 1
        if is_counted and len(counts) == 1 and counts != {1}:
            return counts.pop()
        self.review(
            read.site.nodes[0].location,
            "several readers took turns here, and the dataset reads one file at a time, which mixes less; "
            "use `interleave` with the number of readers if that matters",
        )
        return 1

    def _end(self, batch: Batch) -> None:
        site, draft = batch.site, batch.site.draft

        def finish(chain: Chain) -> None:
            if is_unconditional(site.call):
                dataset = chain.in_variable(draft, site.call, batch.steps())
            else:
                dataset = chain.code + batch.steps()
            code = self.iterators.next_of(draft, site.call, dataset)
            is_list = batch.kind == "list" and must_stay_a_list(self.survey, site.call)
            draft.replace(site.call, f"list({code})" if is_list else code)

        is_copied = batch.tensors in self._copies and batch.tensors in self.routes.flowing
        carrier = self._copies[batch.tensors] if is_copied else batch.tensors
        sink = Sink(site.call, [carrier], partial(batch.element, carrier), finish, batch.parallel_calls)
        sink.without_flow = batch.constants if safety.takes_constants(self, site) else None
        self.job(draft.module, site.call).sinks.append(sink)
