"""What the steps of one pipeline's conversion have in common."""

from __future__ import annotations

import ast
from functools import partial

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.scopes import statement_of
from tf1migrate.analysis.tf_models.queues import BATCHES
from tf1migrate.codemods.data.queues.fallbacks import Fallback
from tf1migrate.codemods.data.queues.iterators import PipelineIterators
from tf1migrate.codemods.data.queues.joins import Copies
from tf1migrate.codemods.data.queues.pipelines import Pipeline, check_sources
from tf1migrate.codemods.data.queues.producers import patterns_of
from tf1migrate.codemods.data.queues.queue_call import QueueCall
from tf1migrate.codemods.data.queues.routes import routes_of
from tf1migrate.codemods.data.queues.rules import QUEUE_PIPELINE
from tf1migrate.codemods.data.streams.chains import Chain
from tf1migrate.codemods.data.streams.flows import Opening, ScopeWork
from tf1migrate.codemods.data.streams.module_edits import ModuleEdits, PlanEdits
from tf1migrate.codemods.data.streams.traces import Traces
from tf1migrate.codemods.data.streams.variables import home_of, is_unconditional
from tf1migrate.core.findings import Finding, Level, Location
from tf1migrate.core.imports import support

_WINDOW = 32


class Work:
    def __init__(self, traces: Traces, pipeline: Pipeline, files: PlanEdits, fallbacks: Fallback) -> None:
        self.traces = traces
        self.pipeline = pipeline
        self.files = files
        self.fallbacks = fallbacks
        self.findings: list[Finding] = []
        check_sources(pipeline)
        self.routes = routes_of(pipeline)
        self.routes.has_rivals |= Fallback.SINGLES in fallbacks
        self.takes_turns = False  # the threads of a join share their examples with no iterator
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
        self.iterators = PipelineIterators(pipeline, files, self.globbed, Fallback.INITIALIZERS in fallbacks)
        self.copies: dict[Copies, QueueCall] = {}
        self.copied: dict[ast.AST, Copies] = {}  # the queue calls that are made once for each copy
        self.shared_queues: set[ast.AST] = set()  # the calls that make a queue with several readers
        self.packed_queues: set[ast.AST] = set()  # those that make one for tensors of a form not known
        self.batched_queues: set[ast.AST] = set()  # and for one in order, which only gives batches
        self.jobs: dict[ast.FunctionDef | ast.Module, tuple[Module, ScopeWork]] = {}
        self.opened: set[ast.AST] = set()

    def of(self, *ops: str) -> list[QueueCall]:
        return [site for site in self.sites.values() if site.op in ops]

    @property
    def window(self) -> str:
        """The step that lets batches take several shared examples at once, if their queues all had room.

        It is no longer than a batch, or the model would wait for examples that it does not need yet.
        """
        batches = [node for site in self.of(*BATCHES) for node in site.nodes]
        sizes = (node.constant("batch_size") for node in batches)
        size = max(_WINDOW, min((n if isinstance(n, int) else _WINDOW for n in sizes), default=0))
        capacities = (node.constant("capacity", 32) for node in batches)
        size = int(min([size, *(n if isinstance(n, int | float) else _WINDOW for n in capacities)]))
        if size < _WINDOW or Fallback.SINGLES in self.fallbacks:
            return ""
        return f".apply({support('pipelines')}.windows({size}))"

    def buffers_batches(self, queue: ast.AST) -> bool:
        """Whether its dataset is prefetched only once it is batched, which costs less."""
        return queue in self.batched_queues - self.shared_queues

    def job(self, module: Module, place: ast.AST) -> ScopeWork:
        home = place if isinstance(place, ast.FunctionDef) else home_of(place)
        return self.jobs.setdefault(home, (module, ScopeWork()))[1]

    def review(self, place: Location, message: str) -> None:
        if (finding := QUEUE_PIPELINE.finding(Level.REVIEW, place, message)) not in self.findings:
            self.findings.append(finding)

    def open(self, edits: ModuleEdits, opening: Opening, call: ast.Call) -> None:
        """Examples that are not on their way to a batch come from an iterator, where they were read."""
        expression = opening.expression
        if call in self.opened:
            return
        self.opened.add(call)
        if call in self.routes.flowing:
            for copies in self.copies:
                if copies.one is expression and isinstance(copies.whole, ast.expr):
                    opening.expression = copies.whole
            self.job(edits.module, call).openings.append(opening)
            return
        statement, code = statement_of(expression), opening.dataset.code
        if is_unconditional(expression) and call in self.sites:
            variable = partial(edits.new_name, statement, "dataset", f"{opening.noun}_dataset")
            code = opening.dataset.in_variable(edits, expression, variable)
        code = self.iterators.next_of(edits, expression, code)
        code += ".unpack()" * opening.is_packed
        edits.replace(expression, f"list({code})" if opening.stays_a_list else code)
        target = opening.name or opening.target and edits.code(opening.target)
        if target and isinstance(statement, ast.Assign):
            edits.replace(statement.targets[0], target)

    def assign_queue(
        self, edits: ModuleEdits, statement: ast.stmt, name: str, chain: Chain, shares: bool
    ) -> None:
        """Put a dataset, in the variable of its queue, in place of a statement."""
        code = chain.assigned_to(name, edits)
        if shares:
            edits.put_before(statement, code)
            code = f"{name} = {self.iterators.shared(edits, statement, name)}"
        edits.replace(statement, code)
