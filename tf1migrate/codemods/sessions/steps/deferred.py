"""Write code that used to run once, while the graph was built, so that it can run at each step."""

from __future__ import annotations

import ast

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.trace import Evaluation
from tf1migrate.analysis.interpreter.values import (
    Binding,
    Frame,
    Node,
)
from tf1migrate.analysis.scopes import ancestors, parent, statement_of
from tf1migrate.codemods.sessions.blocked import NeedsOwnStatement, agreed
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.sessions.plan import signatures
from tf1migrate.codemods.sessions.plan.function_kinds import Form, is_named
from tf1migrate.codemods.sessions.plan.hoisting import hoist_value, is_lasting
from tf1migrate.codemods.sessions.plan.shared import Hoist
from tf1migrate.codemods.sessions.steps.staleness import changed_read, changes
from tf1migrate.codemods.sessions.syntax import blocks_of, contains
from tf1migrate.codemods.sessions.templates import Lines, clause
from tf1migrate.codemods.sessions.writer import NOTHING, Writer
from tf1migrate.source.syntax import is_elif

_KEPT_BLOCKS = ("device",)


class DeferredWriter(Writer):
    """Names that the code reads must still mean what they did; where they may not, a copy is kept."""

    deadline: int  # the time of the last run that uses the code

    def is_own(self, frame: Frame) -> bool:
        """Whether the new function holds this frame's moved statements."""
        raise NotImplementedError

    def is_method(self) -> bool:
        raise NotImplementedError

    def is_outside(self, compound: ast.stmt) -> bool:
        """Whether the new function stands inside this loop or branch, and so holds no copy of it."""
        return False

    def per_run_read(self, expression: ast.Name | ast.Attribute, evaluations: list[Evaluation]) -> str | None:
        raise NotImplementedError

    def special(self, expression: ast.expr) -> str | None:
        hoist = self.shared.hoists.get(expression)
        if hoist and hoist.what == "value":
            return self.kept(hoist)
        if hoist and hoist.what == "deferred":
            return self._made_at_first_step(hoist)
        if isinstance(expression, ast.Name | ast.Attribute) and not isinstance(expression.ctx, ast.Load):
            return self.target(expression)
        if hoist and hoist.what == "module" and is_lasting(self.shared, expression):
            raise Obstacle.VARIABLE_CREATION.at(
                self.shared.at(expression), "this call both makes a variable and adds to the graph"
            )
        if is_lasting(self.shared, expression) and not self.shared.purity.of_expression(expression):
            return self._reused(expression) or self.kept(hoist_value(self.shared, expression))
        if (text := self.translated(expression)) is not None:
            return text
        if isinstance(expression, ast.Call) and expression in self.staging.called_at:
            return self._helper_call(expression)
        if expression in self.shared.selections:
            found = (
                self.variable_list(s.value, s.frame, s.time, expression) for s in self.evaluations(expression)
            )
            return agreed(found, self.shared.at(expression), "this list of variables")
        if isinstance(expression, ast.Name | ast.Attribute):
            return self._read(expression)
        return self.identity_form(expression)

    def _made_at_first_step(self, hoist: Hoist) -> str:
        name, expression = self.kept(hoist), hoist.expression
        code = self.translated(expression) or self.spliced(expression)
        if name.isidentifier():
            self.before.append(f"{'nonlocal' if is_named(hoist.holds[0][0]) else 'global'} {name}")
        self.before += clause(f"if {name} is None", [f"{name} = {code}"])
        return name

    def target(self, expression: ast.Name | ast.Attribute) -> str | None:
        return None

    def kept(self, hoist: Hoist) -> str:
        frame = next(
            s.frame for s in self.evaluations(hoist.expression) or self.shared.evaluations(hoist.expression)
        )
        loops = self._build_loops(hoist.statement, include_own=False)
        if loops:
            self.shared.carried[loops[0]][hoist.name] = None
            return hoist.name
        return self.local(self.units.lexical_frame(frame), hoist.name)

    def local(self, frame: Frame, name: str) -> str:
        if not (self.is_method() and self.is_own(frame)):
            return name
        assert isinstance(frame.node, ast.FunctionDef)
        if name == signatures.receiver_of(self.shared, frame.node):
            return "self" if self.units.form(frame) is Form.MEMBER else "self.owner"
        return f"self.{self.shared.promote(frame.node, name)}"

    def _reused(self, expression: ast.expr) -> str | None:
        """A lasting expression that only names a variable which exists already."""
        evaluations = [s for s in self.evaluations(expression) if not self.shared.is_in_twin(s.frame)]
        frames = self.staging.called_at.get(expression, ())
        is_reuse = any(
            node.op == Op.REUSE
            for node in self.nodes(expression)
            if not self.shared.is_in_twin(node.step.frame)
        )
        if (
            not (is_reuse or frames and all(frame in self.shared.twins for frame in frames))
            or not evaluations
        ):
            return None
        return agreed(
            (self.reach(s.value, s.frame, s.time, expression) for s in evaluations),
            evaluations[0].step,
            "the variable",
        )

    def _helper_call(self, call: ast.Call) -> str | None:
        form = self.callee_form(call)
        times = {s.step for s in self.evaluations(call)}
        frames = [
            frame for frame in self.staging.called_at[call] if frame.caller in times
        ] or self.staging.called_at[call]
        function = frames[0].node
        if (
            form in (Form.BUILDER, Form.MEMBER)
            or form is Form.HOST
            and self.staging.is_gone_at(call)
            and is_named(frames[0])
        ):
            raise NeedsOwnStatement(
                self.shared.at(call), "this call builds part of the graph in the middle of an expression"
            )
        if form is not Form.LAYER and (changed := changed_read(self.shared, frames, self.deadline)):
            if is_lasting(self.shared, call):
                return self.kept(hoist_value(self.shared, call))
            raise Obstacle.BUILD_TIME_VALUE.at(
                changed.step,
                f"`{changed.binding and changed.binding.name}` changes after the graph is built from it",
            )
        if form is Form.HOST or not isinstance(function, ast.FunctionDef):
            return None
        added = {}
        for name in signatures.extra_parameters(self.shared, function):
            nodes = [signatures.captured(self.shared, frame).get(name) for frame in frames]
            texts = (self.computed(node, call) if node else "None" for node in nodes)
            added[name] = (
                self.tape(call) if name == signatures.TAPE else agreed(texts, frames[0].steps[0], f"`{name}`")
            )
        if form is Form.PURE:
            parameters = signatures.new_parameters(self.shared, function)
            return self.passed(call, parameters, added, self.text(call.func)) if added else None
        return self.passed(
            call, signatures.call_parameters(self.shared, function), added, self._module(call, frames)
        )

    def _module(self, call: ast.Call, frames: list[Frame]) -> str:
        if call in self.shared.hoists:
            return self.kept(self.shared.hoists[call])
        firsts = (
            (self.units.of_home(self.shared.twins[frame]), frame.caller.frame, frame.born)
            for frame in frames
            if frame in self.shared.twins and frame.caller
        )
        return agreed(
            (self.reach(*first, call) for first in firsts), self.shared.at(call), "the reused module"
        )

    def _read(self, expression: ast.Name | ast.Attribute) -> str | None:
        evaluations = self.evaluations(expression)
        if isinstance(expression, ast.Name) and not evaluations:
            return self._unseen_name(expression)
        bindings = [s.binding for s in evaluations if s.binding]
        if not bindings:
            return self._through_gone(expression, evaluations)
        if any(map(self.is_inside_statement, bindings)):
            return None
        if any(self.shared.placement.is_dropped(binding) for binding in bindings):
            return self.per_run_read(expression, evaluations)
        if isinstance(expression, ast.Name) and (loop := self._carrying_loop(expression, bindings)):
            if not self.shared.is_whole(loop):
                self.shared.carried[loop][expression.id] = None
            return None
        if any(changes(self.shared, evaluation, self.deadline) for evaluation in evaluations) or any(
            self._is_shadowed(expression, b) for b in bindings
        ):
            return self.kept(hoist_value(self.shared, expression))
        owner = bindings[0].owner
        return (
            self.local(owner, expression.id)
            if isinstance(expression, ast.Name) and isinstance(owner, Frame)
            else None
        )

    def _through_gone(
        self, expression: ast.Name | ast.Attribute, evaluations: list[Evaluation]
    ) -> str | None:
        """`iterator.output_types` and the like have nothing left to be read from."""
        owners = self.shared.trace.values(expression.value) if isinstance(expression, ast.Attribute) else []
        if any(
            isinstance(o, Node) and self.staging.is_gone(o) and o not in self.staging.per_run for o in owners
        ):
            raise Obstacle.GRAPH_ONLY_CALL.at(
                evaluations[0].step, f"`{ast.unparse(expression)}` does not exist without a graph"
            )
        return None

    def _unseen_name(self, name: ast.Name) -> str | None:
        """A name in a branch that was never taken."""
        index = self.shared.module_of(name).index
        scope = index.scope_of(name).owner(name.id)
        frames = (
            [frame for frame in self.units.contexts.get(scope.node, []) if is_named(frame)] if scope else []
        )
        if not frames or any(
            b.name == name.id and self.shared.placement.is_dropped(b) for b in frames[0].history
        ):
            return None
        return self.local(frames[0], name.id)

    def is_inside_statement(self, binding: Binding | None) -> bool:
        """Whether a name is that of a lambda, a comprehension or a function that moves whole."""
        owner = binding.owner if binding else None
        if not isinstance(owner, Frame) or isinstance(owner.node, ast.ClassDef):
            return False
        return self.units.lexical_frame(owner) is not owner

    def _build_loops(self, statement: ast.stmt, include_own: bool) -> list[ast.stmt]:
        """The loops around a statement that the new function holds a copy of, innermost first."""
        loops: list[ast.stmt] = []
        for above in (statement, *ancestors(statement))[0 if include_own else 1 :]:
            if isinstance(above, ast.FunctionDef):
                break
            if isinstance(above, ast.For | ast.While) and not self.is_outside(above):
                loops.append(above)
        return loops

    def _carrying_loop(self, name: ast.Name, bindings: list[Binding]) -> ast.stmt | None:
        """The loop around a read whose every pass binds the name anew, before the read."""
        statement, index = statement_of(name), self.shared.module_of(name).index
        scope = index.scope_of(name).owner(name.id)
        for loop in self._build_loops(statement, include_own=False):
            stores = [store for store in (scope.bindings[name.id] if scope else []) if contains(loop, store)]
            if stores:
                is_sure = all(_is_unconditional(statement_of(store), loop) for store in stores[:1])
                is_early = all(statement_of(store).lineno < statement.lineno for store in stores)
                return loop if is_sure and is_early else None
        return None

    def _is_shadowed(self, read: ast.expr, binding: Binding) -> bool:
        """Whether moved code bound the same name earlier, and would now hide this value from the read."""
        placement = self.shared.placement
        if not (isinstance(binding.owner, Frame) and binding.steps):
            return False
        for other in self.shared.history(binding.owner, binding.name):
            if other.time >= binding.time:
                continue
            for statement in {s.statement for s in other.steps} - {s.statement for s in binding.steps}:
                loops = [s for s in self._build_loops(statement, include_own=True) if not contains(s, read)]
                if statement in placement.moved or any(
                    n in placement.moved for s in loops for n in ast.walk(s)
                ):
                    return True
        return False

    def header(self, statement: ast.stmt) -> str:
        if isinstance(statement, ast.For) and (names := list(self.shared.carried.get(statement, ()))):
            return f"for {', '.join(names)} in {self._carried_list(statement)}"
        if isinstance(statement, ast.For | ast.While) and not self.shared.is_whole(statement):
            if isinstance(statement, ast.While):
                raise Obstacle.MIXED_STATEMENT.at(
                    self.shared.at(statement), "this `while` loop builds both state and per-run operations"
                )
            if not is_lasting(self.shared, statement.iter) or not self.shared.purity.of_expression(
                statement.iter
            ):
                self.shared.carried[statement][ast.unparse(statement.target)] = None
        match statement:
            case ast.For(target, source):
                return f"for {self.text(target)} in {self.text(source)}"
            case ast.If(test) | ast.While(test):
                return f"{type(statement).__name__.lower()} {self.text(test)}"
            case ast.With(items):
                return f"with {', '.join(map(self.with_item, items))}"
        raise Obstacle.MIXED_STATEMENT.at(
            self.shared.at(statement), "the graph is built under `try`, or in a loop that jumps"
        )

    def _carried_list(self, loop: ast.For) -> str:
        name = self.shared.carrier(loop)
        if outer := self._build_loops(loop, include_own=False):
            self.shared.carried[outer[0]][name] = None
            return name
        return self.local(self.shared.trace.steps[loop][0].frame, name)

    def compound(self, statement: ast.stmt, bodies: list[Lines]) -> Lines:
        """A copy of a branch, a loop or a `with` block, around the part of its body that has moved."""
        jumps = [n for n in ast.walk(statement) if isinstance(n, ast.Break | ast.Continue)]
        if isinstance(statement, ast.Try) or jumps and not self.shared.placement.is_steered(statement):
            raise Obstacle.MIXED_STATEMENT.at(
                self.shared.at(statement), "the graph is built under `try`, or in a loop that jumps"
            )
        lines, otherwise = clause(self.header(statement), bodies[0]), bodies[1] if bodies[1:] else []
        if (
            otherwise
            and is_elif(blocks_of(statement)[1][0])
            and len(ast.parse("\n".join(otherwise)).body) == 1
        ):
            return [*lines, f"el{otherwise[0]}", *otherwise[1:]]
        return lines + clause("else", otherwise) if otherwise else lines

    def is_transparent(self, statement: ast.stmt) -> bool:
        """Whether the body of a compound statement is written without it."""
        if isinstance(statement, ast.With):
            made = [
                node for item in statement.items for node in self.staging.made_at.get(item.context_expr, ())
            ]
            return not made or not all(node.op in _KEPT_BLOCKS for node in made) or self.is_outside(statement)
        return self.is_outside(statement)

    def moved_statement(self, statement: ast.stmt) -> Lines:
        if blocks_of(statement):
            if any(
                self.staging.made_at.get(node) and self.translated(node)
                for node in ast.walk(statement)
                if isinstance(node, ast.expr)
            ):
                raise Obstacle.GRAPH_ONLY_CALL.at(
                    self.shared.at(statement), "this inner function uses graph-only operations"
                )
            return self._inner_function(statement)
        if isinstance(statement, ast.AugAssign) and isinstance(statement.target, ast.Name | ast.Attribute):
            self._read(statement.target)
        value = getattr(statement, "value", None)
        if (
            isinstance(statement, ast.Assign | ast.Expr)
            and value
            and self.text(value) == NOTHING
            and not isinstance(value, ast.Constant)
        ):
            return self.simple(statement, self.without_value(statement))
        self.before, self.forward = [], []
        return self.simple(statement)

    def without_value(self, statement: ast.Assign | ast.Expr) -> str:
        return ""

    def _inner_function(self, function: ast.stmt) -> Lines:
        reads = [
            n
            for n in ast.walk(function)
            if isinstance(n, ast.Name | ast.Attribute) and isinstance(n.ctx, ast.Load)
        ]
        outermost = [n for n in reads if not isinstance(parent(n), ast.Attribute)]
        apart = (read for read in outermost if set(outermost).isdisjoint(ancestors(read)))
        return [self.shared.copies.of(function, {read: self.text(read) for read in apart})]


def _is_unconditional(statement: ast.stmt, loop: ast.stmt) -> bool:
    between = [statement, *ancestors(statement)]
    return all(isinstance(above, ast.With) for above in between[1 : between.index(loop)])
