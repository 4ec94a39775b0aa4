"""Run statements. Each returns whether control can fall through to the next."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from tf1migrate.analysis.interpreter import containers, tensorflow
from tf1migrate.analysis.interpreter.calls import Calls
from tf1migrate.analysis.interpreter.expressions import UNROLL_LIMIT, shapes_in, truth
from tf1migrate.analysis.interpreter.state import Arguments, VariableScope
from tf1migrate.analysis.interpreter.trace import Evaluation
from tf1migrate.analysis.interpreter.values import (
    Class,
    Const,
    Control,
    External,
    Frame,
    Function,
    Graph,
    Imported,
    Instance,
    Method,
    Node,
    Seq,
    Step,
    Unknown,
    Value,
    is_data,
    view_of,
)
from tf1migrate.analysis.module import Module

# A module that builds a graph while it is imported has to run then, so that variables keep their order.
_BUILDS_ON_IMPORT = re.compile(
    r"^(?:with |[\w, ]+=\s*)(?:tf|tensorflow)\.(?!.*(?:flags|logging))[\w.]+\(", re.M
)
_MESSAGE_CLASSES = "_pb2.py"  # long, generated, and plain data to a graph
_PLACE = ("frame", "step", "control", "tracing", "controls", "variable_scope", "name_scope", "_recordings")
_STYLES = {f"builtins.{style}": style for style in ("staticmethod", "classmethod", "property")}


class Interpreter(Calls):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.loaded: dict[Path, Frame] = {}

    def start(self, entry: Module) -> None:
        self.trace.entry, self.loaded, self.graphs, self.sessions = entry, {}, [Graph()], []
        if hasattr(self, "step"):
            del self.step

    def follows(self, module: Module) -> bool:
        """If not, all that comes from it is unknown, as from a library."""
        return not module.path.name.endswith(_MESSAGE_CLASSES)

    def load(self, path: Path) -> Frame | None:
        if (frame := self.loaded.get(path)) or not (module := self.project.modules.get(path)):
            return frame
        if not (module is self.trace.entry or self.follows(module)) or not module.parses:
            return None
        outside = {name: value for name in _PLACE if (value := getattr(self, name, None)) is not None}
        frame = self.loaded[path] = Frame(module, module.tree)
        self.trace.frames.append(frame)
        self.frame, self.control, self.tracing, self.controls, self._recordings = frame, (), False, [], []
        self.variable_scope, self.name_scope = VariableScope(), ""
        try:
            self.run_block(module.tree.body)
        finally:
            for name, value in outside.items():
                setattr(self, name, value)
        return frame

    def run_block(self, body: list[ast.stmt]) -> bool:
        for statement in body:
            self._begin(statement)
            if (self.methods.get(type(statement)) or Interpreter._simple)(self, statement) is False:
                return False
        return True

    def _begin(self, statement: ast.stmt) -> None:
        self.step = step = Step(statement, self.frame, self.tick(), self.control, [], [])
        self.frame.steps.append(step)
        self.trace.steps[statement].append(step)

    def _simple(self, statement: ast.stmt) -> None:
        for child in ast.iter_child_nodes(statement):
            if isinstance(child, ast.expr):
                self.evaluate(child)
        if hasattr(statement, "body") or hasattr(statement, "cases"):
            self.escape(f"`{type(statement).__name__.lower()}` statements are not followed")

    def _Expr(self, statement: ast.Expr) -> None:
        if not isinstance(statement.value, ast.Constant):  # a docstring
            self.evaluate(statement.value)

    def _Assign(self, statement: ast.Assign) -> None:
        value = self.evaluate(statement.value)
        for target in statement.targets:
            self.assign(target, value)

    def _AnnAssign(self, statement: ast.AnnAssign) -> None:
        if statement.value:
            self.assign(statement.target, self.evaluate(statement.value))

    def _AugAssign(self, statement: ast.AugAssign) -> None:
        old, operand = self.evaluate(statement.target), self.evaluate(statement.value)
        if isinstance(old, Seq) and old.kind == "list" and isinstance(statement.op, ast.Add):
            containers.extend(self, old, containers.items_of(self, operand, statement))
            return
        result = self.operate(statement.op, [old, operand], statement)
        if not isinstance(result, Node):
            origins = [root.origin for root in (old, *old.roots())] if isinstance(old, Unknown) else []
            self.note_change(old, surely=any(o and o.name.startswith("numpy.") for o in origins))
        self.assign(statement.target, result)

    def _Delete(self, statement: ast.Delete) -> None:
        for target in statement.targets:
            if isinstance(target, ast.Subscript):
                owner = self.evaluate(target.value)
                containers.remove(self, owner, self.subscript(owner, target))
            elif isinstance(target, ast.Name):
                value, binding = self.read_name(target)
                self.trace.evaluations[target].append(
                    Evaluation(value, self.frame, self.step, self.tick(), binding)
                )
                self.assign(target, Unknown())

    def _Return(self, statement: ast.Return) -> bool:
        self.frame.returns.append(self.evaluate(statement.value) if statement.value else Const(None))
        self.frame.may_have_left = True
        return False

    def _Raise(self, statement: ast.stmt) -> bool:
        self._simple(statement)
        return False

    _Break = _Continue = _Raise

    def _If(self, statement: ast.If) -> bool:
        step = self.step
        test = self.evaluate(statement.test)
        if (known := truth(test)) is not None and statement not in self.forced:
            self.trace.pruned[statement] = self.frame
            return self.run_block(statement.body if known else statement.orelse)

        def arm(body: list[ast.stmt], outcome: bool) -> bool:
            if known is (not outcome):
                self.trace.untaken.add(self.control[-1])
            return self._arm(step, body)

        arms = [partial(arm, statement.body, True), partial(arm, statement.orelse, False)]
        return self.branch(statement, arms, shapes_in(test))

    def _arm(self, header: Step, body: list[ast.stmt]) -> bool:
        falls_through = self.run_block(body)
        self.step = header
        return falls_through

    def _For(self, statement: ast.For) -> None:
        header, source = self.step, self.evaluate(statement.iter)
        found = containers.items_of(self, source, statement.iter)
        items = list(found.items)

        def iterate(item: Value) -> None:
            self.step = header
            self.assign(statement.target, item)
            self._arm(header, statement.body)

        # A loop that builds a graph is followed item by item; one that runs it, only in general.
        jumps = not _kinds_in(statement).isdisjoint((ast.Break, ast.Continue, ast.Return))
        is_countable = found.exact and 0 < len(items) <= UNROLL_LIMIT and not jumps
        if is_countable and (not is_data(found) or self._builds(statement)):
            for item in items:
                iterate(item)
            self.run_block(statement.orelse)
            return
        samples = [self.merge(items)] if is_data(found) else items[:UNROLL_LIMIT]
        self._loop(statement, [partial(iterate, sample) for sample in samples], shapes_in(source))

    def _builds(self, loop: ast.For) -> bool:
        """A guess from the text. Either answer is sound; the right one is more precise, or quicker."""
        text = self.frame.module.source(loop)
        is_early = not self.trace.runs or self.trace.runs[-1].session.graph is not self.graphs[-1]
        drives = re.search(r"\.(run|eval)\(|sess|print|write", text)
        return (
            is_early
            and not drives
            and not any(control.repeats for control in self.control)
            and ("=" in text or ".append(" in text)
        )

    def _While(self, statement: ast.While) -> None:
        header = self.step

        def iterate() -> None:
            self.evaluate(statement.test)
            self._arm(header, statement.body)

        self._loop(statement, [iterate], [])

    def _loop(
        self, statement: ast.For | ast.While, passes: list[Callable[[], None]], test: list[Node]
    ) -> None:
        start, nodes, runs = self.tick(), len(self.trace.nodes), len(self.trace.runs)
        with self.recording(Control(statement, repeats=True)) as writes:
            for _ in range(2):
                for one in passes:
                    one()
                    self.widen(writes, start, test)
                has_branches = not _kinds_in(statement).isdisjoint((ast.If, ast.IfExp))
                if (nodes, runs) == (len(self.trace.nodes), len(self.trace.runs)) and not has_branches:
                    break
        if statement.orelse:
            self.branch(statement, [partial(self.run_block, statement.orelse), lambda: True])

    def _Try(self, statement: ast.Try) -> bool:
        header, start = self.step, self.tick()
        with self.recording(None) as writes:
            goes_on = self.run_block(statement.body) and self.run_block(statement.orelse)
        self.step = header

        def handle(handler: ast.ExceptHandler) -> bool:
            self.widen(writes, start)
            if handler.type:
                self.evaluate(handler.type)
            if handler.name:
                self.bind(self.owner_of(handler.name), handler.name, Unknown())
            falls_through = self._arm(header, handler.body)
            # `except ImportError` is for another interpreter.
            return falls_through and not all(
                isinstance(s, ast.Import | ast.ImportFrom) for s in statement.body
            )

        goes_on = self.branch(statement, [lambda: goes_on, *(partial(handle, h) for h in statement.handlers)])
        return self.run_block(statement.finalbody) and goes_on

    def _With(self, statement: ast.With) -> bool:
        with ExitStack() as stack:
            for item in statement.items:
                value = self.evaluate(item.context_expr)
                if isinstance(value, Node):
                    value = stack.enter_context(tensorflow.entered(self, value))
                elif isinstance(value, Instance):
                    stack.callback(self.call, self._field(value, "__exit__")[0], Arguments(open=True))
                    value = self.call(self._field(value, "__enter__")[0], Arguments())
                else:
                    self.lose_sight([value], "a `with` statement that cannot be followed")
                    value = view_of([value])
                if item.optional_vars:
                    self.assign(item.optional_vars, value)
            return self._arm(self.step, statement.body)

    def _FunctionDef(self, statement: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        function = self.define(statement)
        for decorator in statement.decorator_list:
            value = self.evaluate(decorator)
            name = value.name if isinstance(value, External) else getattr(value, "op", "")
            if isinstance(decorator, ast.Attribute) and decorator.attr in ("setter", "deleter"):
                return
            if not name.endswith(("function", "abstractmethod")):
                function.style = _STYLES.get(name, "wrapped")
        self.bind(self.owner_of(statement.name), statement.name, function)

    _AsyncFunctionDef = _FunctionDef

    def _ClassDef(self, statement: ast.ClassDef) -> None:
        outside, step = self.frame, self.step
        bases = [self.evaluate(base) for base in statement.bases]
        cls = Class(Frame(outside.module, statement, outside, born=self.tick()), bases)
        self.frame = cls.body
        try:
            self.run_block(statement.body)
        finally:
            self.frame, self.step = outside, step
        for binding in cls.body.slots.values():
            if isinstance(binding.value, Function):
                binding.value.owner = cls
        self.bind(self.owner_of(statement.name), statement.name, cls)

    def _Import(self, statement: ast.Import) -> None:
        for alias in statement.names:
            name = alias.name if alias.asname else alias.name.partition(".")[0]
            self._module(alias.name, 0)
            self.bind(self.owner_of(alias.asname or name), alias.asname or name, self._module(name, 0))

    def _ImportFrom(self, statement: ast.ImportFrom) -> None:
        source = self._module(statement.module or "", statement.level)
        for alias in statement.names:
            value: Value = Unknown()
            if alias.name == "*":
                stars = self.frame.slots.get("*")
                value = Seq([*(stars.value.items if stars and isinstance(stars.value, Seq) else []), source])
            elif isinstance(source, Imported):
                value = Imported(source.path, alias.name)
            elif isinstance(source, External):
                value = External(f"{source.name}.{alias.name}")
            self.bind(self.owner_of(alias.asname or alias.name), alias.asname or alias.name, value)

    def _module(self, name: str, level: int) -> Value:
        path = self.project.find(self.frame.module, name, level)
        if path is None:
            return Unknown() if level else External(name)
        if path in self.project.modules and self.project.modules[path].matches(_BUILDS_ON_IMPORT):
            self.load(path)
        return Imported(path)

    def probe(self, callee: Value) -> None:
        """Call a function that the program never calls, with arguments of which nothing is known."""
        function = callee.function if isinstance(callee, Method) else callee
        assert isinstance(function, Function) and isinstance(function.node, ast.stmt)
        self.frame = function.outer
        while isinstance(self.frame.node, ast.ClassDef) and self.frame.outer:
            self.frame = self.frame.outer
        self.step = Step(function.node, self.frame, self.tick(), ())
        self.branch(function.node, [lambda: bool(self.call(callee, Arguments(open=True))), lambda: True])


def _kinds_in(loop: ast.stmt) -> set[type]:
    """Kept on the node, as a loop is met many times."""
    if "kinds" not in loop.__dict__:
        loop.__dict__["kinds"] = {type(node).__base__ for node in ast.walk(loop)}
    kinds: set[type] = loop.__dict__["kinds"]
    return kinds
