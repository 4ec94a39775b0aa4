"""Write a flow's waiting statements as a map function."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence

from tf1migrate.analysis.interpreter.values import ValueKind
from tf1migrate.analysis.names import names_of
from tf1migrate.analysis.scopes import ancestors, function_of
from tf1migrate.catalog.symbols import Kind
from tf1migrate.codemods.data.streams.chains import Chain
from tf1migrate.codemods.data.streams.flows import Flow, Input
from tf1migrate.codemods.data.streams.module_edits import ModuleEdits
from tf1migrate.codemods.data.streams.structures import Element
from tf1migrate.codemods.data.streams.traces import Traces
from tf1migrate.codemods.data.streams.variables import Variables, is_within, shared
from tf1migrate.core.imports import TF
from tf1migrate.source.syntax import block_of, start_of

_LONGEST_LAMBDA = 60
_FUNCTION_NAMES = {
    "record": "parse_record",
    "line": "parse_line",
    "file": "decode_file",
    "batch": "finish_batch",
}


class Mapper:
    def __init__(self, traces: Traces, edits: ModuleEdits, variables: Variables, parallel_calls: str) -> None:
        self._parallel_calls = parallel_calls
        self.traces = traces
        self.edits = edits
        self.variables = variables
        self.moved: set[ast.AST] = set()
        self.has_zipped = False
        self.sets_fields = False  # a map function assigns again the attributes that held an example

    def mapped(
        self,
        flow: Flow,
        element: Element,
        carriers: list[ast.expr],
        at: ast.stmt,
        define: Callable[[str], None],
        parallel_calls: str = "",
        first_lines: Sequence[str] = (),
        returned: Sequence[str] = (),
    ) -> Chain:
        """Code for the flow's dataset with this element. A function that it needs goes to `define`.

        The element is made from the `carriers`, or from the variables in `returned`.
        """
        edits = self.edits
        if not flow.inputs:
            turn = edits.unused_name(at, "_", ())
            flow.inputs = [Input(f"{TF}.data.Dataset.range(1).repeat()", (turn,), False, is_own=False)]
        if flow.is_settled and flow.inputs[0].is_same_as(element, edits):
            return Chain(flow.inputs[0].dataset)
        dataset, parameters, prologue = self._signature(flow, at)
        body = self._with_their_constants(flow, carriers, at)
        parameters += self._defaults(flow, body, carriers, returned, at)
        self.moved.update(body)
        head = ", ".join(parameters)
        parallel_calls = parallel_calls or self._parallel_calls
        has_work = body or any(isinstance(node, ast.Call) for part in carriers for node in ast.walk(part))
        options = f", num_parallel_calls={parallel_calls}" if parallel_calls and has_work else ""
        if (
            not (body or prologue or first_lines)
            and len(edits.spelled(head + element.code)) <= _LONGEST_LAMBDA
        ):
            return Chain(dataset).then(f".map(lambda {head}: {element.operand}{options})")
        name = edits.new_name(at, _FUNCTION_NAMES.get(flow.noun, f"prepare_{flow.noun}"))
        lines = [*prologue, *first_lines, *[edits.move(body)] * bool(body), f"return {element.code}"]
        define(edits.definition(at, f"def {name}({head})", lines))
        return Chain(dataset).then(f".map({name}{options})")

    def is_only_assigned_in(self, name: str, statements: list[ast.stmt]) -> bool:
        return all(
            _is_inside(binding, set(statements)) for binding in self.variables.scope.bindings.get(name, ())
        )

    def _signature(self, flow: Flow, at: ast.stmt) -> tuple[str, list[str], list[str]]:
        """The dataset to map, the function's parameters, and its first lines."""
        if any(given.holds for given in flow.inputs) or len(set(flow.given)) < len(flow.given):
            raise self.edits.blocked(at, "works on examples that no map function could be given")
        [first, *others] = flow.inputs
        has_fields = any("." in name for given in flow.inputs if not given.is_packed for name in given.names)
        if has_fields and not others:
            self.sets_fields, name = True, self.edits.unused_name(at, "example", ())
            return first.dataset, ["*" * first.is_spread + name], [f"{first.targets} = {name}"]
        if has_fields:
            raise self.edits.blocked(at, "works on examples that no map function could be given")
        if not others and not first.is_packed:
            return first.dataset, list(first.parameters), []
        parameters: list[str] = []
        prologue = []
        for given in flow.inputs:
            if given.is_packed:
                parameters.append(self.edits.unused_name(at, "packed", parameters))
                prologue.append(f"{given.targets} = {parameters[-1]}.unpack()")
            elif given.is_spread and not given.parameters[0].startswith("*"):
                parameters.append(self.edits.new_name(at, "columns"))
                prologue.append(f"{given.targets} = {parameters[-1]}")
            else:
                parameters.append(given.names[0])
        self.has_zipped |= bool(others)
        zipped = f"{TF}.data.Dataset.zip(({', '.join(given.dataset for given in flow.inputs)}))"
        return zipped if others else first.dataset, parameters, prologue

    def _with_their_constants(self, flow: Flow, carriers: list[ast.expr], at: ast.stmt) -> list[ast.stmt]:
        """The waiting statements, and those among them that only set up what they use."""
        body: list[ast.stmt] = list(flow.pending)
        if not body:
            return body
        block = block_of(body[0])
        start = (0, 0) if isinstance(flow.start, ast.Module) else start_of(flow.start)
        between = [s for s in block if start < start_of(s) < start_of(body[-1])]
        for statement in reversed(between):
            if statement in body or statement in self.moved or not self._is_constant(statement):
                continue
            names = self.variables.assigned(statement)
            uses = [use for name in names for use in self.variables.uses(name)]
            later = [s for s in block if start_of(statement) < start_of(s) < start_of(at) and s not in body]
            is_private = uses and all(_is_inside(use, {*body, *carriers}) for use in uses)
            is_only = all(len(self.variables.scope.bindings.get(name, ())) == 1 for name in names)
            if (
                is_private
                and is_only
                and not shared(self.variables.reads(statement), self.variables.written(*later))
            ):
                body.append(statement)
        return sorted(body, key=start_of)

    def _is_constant(self, statement: ast.stmt) -> bool:
        if not isinstance(statement, ast.Assign) or not isinstance(statement.targets[0], ast.Name):
            return False
        names = names_of(self.traces.project, self.edits.module)
        calls = (node for node in ast.walk(statement) if isinstance(node, ast.Call))
        nodes = (node for step in self.traces.steps(statement) for node in step.nodes)
        return all((names.resolve(call.func) or "").startswith("tensorflow") for call in calls) and all(
            node.value_kind is ValueKind.OBJECT
            or node.value_kind is ValueKind.TENSOR
            and node.kind is Kind.PURE
            for node in nodes
        )

    def _defaults(
        self,
        flow: Flow,
        body: list[ast.stmt],
        carriers: list[ast.expr],
        returned: Sequence[str],
        at: ast.stmt,
    ) -> list[str]:
        """A variable that the function assigns is its own, so a value from before has to be passed in."""
        variables, inside = self.variables, {*body, *carriers}
        own = {name for name in variables.assigned(*body) if "." not in name}
        given = set(flow.given)
        for name in sorted(own | given):
            if name in own and name not in variables.scope.bindings:
                raise self.edits.blocked(body[0], f"assigns `{name}`, which is not its function's own")
            # The walk meets later functions as statements; one defined earlier may be called at any time.
            for use in (use for use in variables.uses(name) if start_of(use) < start_of(at)):
                is_closure = (function_of(use) or variables.index.top.node) is not variables.scope.node
                if is_closure and not _is_inside(use, inside | self.moved):
                    raise self.edits.blocked(use, f"reads `{name}`, which holds a single example")
        defined = set(given)
        needed = variables.needed(body, defined)
        needed |= {path for path in (*variables.reads(*carriers), *returned) if not is_within(path, defined)}
        return [
            f"{name}={name}"
            for name in sorted(shared(own, needed))
            if any(
                not _is_inside(binding, inside | self.moved) and start_of(binding) < start_of(body[-1])
                for binding in variables.scope.bindings[name]
            )
        ]


def _is_inside(node: ast.AST, holders: set[ast.AST]) -> bool:
    return node in holders or not holders.isdisjoint(ancestors(node))
