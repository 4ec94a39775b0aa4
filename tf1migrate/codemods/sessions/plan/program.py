"""A traced program, divided into what is built once and what each run evaluates."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property

from tf1migrate.analysis.interpreter.trace import Evaluation, Trace
from tf1migrate.analysis.interpreter.values import Binding, Frame, Imported, Namespace, Node, Value, leaves
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project
from tf1migrate.codemods.sessions.plan.binding_time import Staging
from tf1migrate.codemods.sessions.plan.files import index_tests
from tf1migrate.codemods.sessions.plan.function_kinds import Units
from tf1migrate.codemods.sessions.plan.kept import Kept
from tf1migrate.codemods.sessions.plan.names import Names
from tf1migrate.codemods.sessions.plan.optimizers import keras_will_do
from tf1migrate.codemods.sessions.plan.placement import Placement
from tf1migrate.codemods.sessions.plan.purity import Purity
from tf1migrate.codemods.sessions.plan.randomness import Randomness
from tf1migrate.codemods.sessions.syntax import tree_of
from tf1migrate.codemods.sessions.templates import Copies, Lines
from tf1migrate.core.findings import Finding, Location

_ITERATING = ("zip", "map", "filter", "enumerate", "reversed", "iter")


class TracedProgram:
    def __init__(self, project: Project, trace: Trace) -> None:
        self.project, self.trace = project, trace
        self.modules: dict[ast.AST, Module] = {frame.module.tree: frame.module for frame in trace.frames}
        self.staging = Staging(trace)
        # A statement that moves takes along all that it makes, and so all that is computed from that.
        while True:
            self.purity = Purity(self.staging)
            self.units = Units(self.staging, self.purity)
            self.placement = Placement(self.staging, self.units)
            if not (stale := self.placement.stale_tensors()):
                break
            self.staging.mark(stale)
        self.randomness = Randomness(self.staging)
        self.names = Names(trace, self.modules)
        self.kept = Kept(self.placement, self.names, self.modules)
        self.copies = Copies()
        # What translators add besides their code. No decision reads these.
        self.definitions: dict[Module, dict[str, Lines]] = defaultdict(dict)
        self.findings: dict[Finding, None] = {}

    @cached_property
    def uses_keras_optimizers(self) -> bool:
        return keras_will_do(self.staging)

    @cached_property
    def index_tests(self) -> dict[ast.AST, str]:
        return index_tests(self.project, self.trace)

    @cached_property
    def identity_tests(self) -> set[ast.Compare]:
        return {node for node, _, traced in self.trace.comparisons if not traced}

    @cached_property
    def one_pass(self) -> set[Value | None]:
        """Python's iterators, which are empty the second time."""
        made = (
            value
            for expression in self.trace.evaluations
            if _makes_iterator(expression)
            for value in self.trace.values(expression)
        )
        generators = (frame for frame in self.trace.frames if frame.node.__dict__.get("is_generator"))
        return {*made, *(frame.result for frame in generators)}

    @cached_property
    def outer_reads(self) -> dict[Frame, list[Evaluation]]:
        """Each frame's reads of what is bound elsewhere."""
        found = defaultdict(list)
        for evaluations in self.trace.evaluations.values():
            for evaluation in evaluations:
                if evaluation.binding and evaluation.binding.owner is not evaluation.frame:
                    found[evaluation.frame].append(evaluation)
        return found

    @cached_property
    def involved(self) -> list[Module]:
        """The modules that may have to change."""
        trace = self.trace
        found = {thing.step.frame.module for things in (trace.nodes, trace.runs) for thing in things}
        found |= {f.module for f in trace.frames if any(map(self.placement.is_dropped, f.history))}
        found |= {f.caller.frame.module for f in trace.frames if f.caller and f.module in found}
        return [module for module in self.modules.values() if module in found]

    def evaluations(self, expression: ast.AST) -> list[Evaluation]:
        return self.trace.evaluations.get(expression, [])

    def module_of(self, node: ast.AST) -> Module:
        return self.modules[tree_of(node)]

    def at(self, node: ast.AST) -> Location:
        return self.module_of(node).location(node)

    def history(self, space: Namespace, name: str) -> list[Binding]:
        """All the bindings of one name."""
        return self._histories.get((space, name), [])

    @cached_property
    def _histories(self) -> dict[tuple[Namespace, str], list[Binding]]:
        found = defaultdict(list)
        for binding in self.names.bindings:
            found[binding.owner, binding.name].append(binding)
        return found

    def expression_of(self, node: Node, is_own: Callable[[Frame], bool]) -> ast.expr | None:
        """The first expression, in certain frames, whose value holds a node."""
        own = (pair for pair in self._holders[node] if is_own(self.units.lexical_frame(pair[1].frame)))
        first = min(own, key=lambda pair: pair[1].time, default=None)
        return first[0] if first and isinstance(first[0], ast.expr) else None

    @cached_property
    def _holders(self) -> dict[Node, list[tuple[ast.AST, Evaluation]]]:
        found = defaultdict(list)
        for expression, evaluations in self.trace.evaluations.items():
            for evaluation in evaluations:
                for node in () if evaluation.binding else self.staging.computed_in(evaluation.value):
                    found[node].append((expression, evaluation))
        return found

    def imports_from(self, module: Module, source: Frame) -> list[ast.ImportFrom]:
        """The top-level `from source import ...` statements of a module."""
        tops = (frame for frame in self.trace.frames if frame.module is module and frame.outer is None)
        statements = dict.fromkeys(
            step.statement
            for binding in (binding for frame in tops for binding in frame.history)
            for value in leaves(binding.value)
            if isinstance(value, Imported) and value.path == source.module.path and source.outer is None
            for step in binding.steps
        )
        return [s for s in statements if isinstance(s, ast.ImportFrom) and s in module.tree.body]

    def define(self, module: Module, name: str, text: str) -> None:
        """Add a definition after the imports."""
        self.definitions[module][name] = text.split("\n")


def _makes_iterator(expression: ast.AST) -> bool:
    if isinstance(expression, ast.Call):
        return getattr(expression.func, "id", "") in _ITERATING
    return isinstance(expression, ast.GeneratorExp)
