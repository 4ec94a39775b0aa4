"""Write the expressions and simple statements of the code that stays where it is."""

from __future__ import annotations

import ast

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.values import Binding, Frame, Node, Seq, Value, nodes_in
from tf1migrate.codemods.sessions.emit.runs import Runs
from tf1migrate.codemods.sessions.emit.signatures import changed_call
from tf1migrate.codemods.sessions.lift_plan import LiftPlan
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.sessions.plan.fetches import picked
from tf1migrate.codemods.sessions.plan.function_kinds import FunctionKind, is_named
from tf1migrate.codemods.sessions.plan.kept import Hoist
from tf1migrate.codemods.sessions.refusals import agreed
from tf1migrate.codemods.sessions.templates import Lines, string
from tf1migrate.codemods.sessions.translators.layers import new_layer
from tf1migrate.codemods.sessions.translators.metrics import new_metric
from tf1migrate.codemods.sessions.translators.settings import setting_lines
from tf1migrate.codemods.sessions.writer import NOTHING, Writer, structure


class ResidueWriter(Writer):
    def __init__(self, plan: LiftPlan) -> None:
        super().__init__(plan.program, adds_fields=False)
        self.plan, self.runs = plan, Runs(self, plan)
        self.is_pure = False  # inside a function that is called at each step, and otherwise left alone
        self._making: ast.expr | None = None

    def local(self, frame: Frame, name: str) -> str:
        return self.program.kept.spelling(frame, name)

    def iterator(self, node: Node) -> str:
        """What stands where an iterator was made. One that needs initializing starts at its reset."""
        if node.facts["style"] != "one_shot" or node.expression in self.plan.iterators.elided:
            return NOTHING
        given = node.sources.get("dataset") or node.receiver_source
        return self.plan.iterators.started(node, self.text(given), given)

    def special(self, expression: ast.expr) -> str | None:
        hoist = self.program.kept.hoists.get(expression)
        if hoist and not hoist.is_resource and expression is not self._making:
            return self.local(hoist.holds[0][0], hoist.name)
        if isinstance(expression, ast.Call) and expression in self.staging.runs_at:
            return self.runs.text(expression)
        runs = self.staging.runs_at.get(getattr(expression, "value", expression))
        if runs and isinstance(expression, ast.Subscript) and picked(runs[0]) is not None:
            return self.runs.text(runs[0].call)
        if (
            self.program.placement.is_key(expression)
            and self.staging.is_gone_at(expression)
            and not self.is_pure
        ):
            keys = (self._key(value, expression) for value in self.program.trace.values(expression))
            return agreed(keys, self.program.at(expression), "this key")
        if (text := self.translated(expression)) is not None:
            return text
        if isinstance(expression, ast.Call) and expression in self.staging.called_at:
            return changed_call(self, expression)
        if isinstance(expression, ast.Name | ast.Attribute | ast.Subscript) and (
            text := self._access(expression)
        ):
            return text
        if isinstance(expression, ast.UnaryOp) and isinstance(expression.op, ast.Not):
            return self._negation(expression)
        return self.identity_form(expression)

    def _key(self, value: Value, near: ast.expr) -> str:
        """A feed dict that is kept has the placeholders' names as keys."""

        def name(leaf: Value) -> str:
            names = (self.program.names.key_of(node) for node in nodes_in(leaf))
            return string(agreed(names, self.program.at(near), "this key"))

        return structure(self, value, name, near)

    def _negation(self, expression: ast.UnaryOp) -> str | None:
        if not any(node.op == Op.SHOULD_STOP for node in self.nodes(expression.operand)):
            return None
        test = self.text(expression.operand)
        return "True" if test == "False" else test[1:-1].replace(" >= ", " < ")

    def _access(self, expression: ast.Name | ast.Attribute | ast.Subscript) -> str | None:
        evaluations = self.evaluations(expression)
        is_read = isinstance(expression.ctx, ast.Load)
        if is_read and evaluations and self._is_lost(expression):
            texts = (self.reach(s.value, s.frame, s.time, expression) for s in evaluations)
            return agreed(texts, evaluations[0].step, f"`{ast.unparse(expression)}`")
        if not isinstance(expression, ast.Name):
            return None
        index = self.program.module_of(expression).index
        scope = index.scope_of(expression).owner(expression.id)
        frames = self.units.contexts.get(scope.node, ()) if scope else ()
        return self.local(frames[0], expression.id) if frames and is_named(frames[0]) else None

    def _is_lost(self, expression: ast.expr) -> bool:
        """Whether a read goes through a name that the code which stays no longer binds."""
        while isinstance(expression, ast.Name | ast.Attribute | ast.Subscript):
            for evaluation in self.evaluations(expression):
                binding = evaluation.binding
                if (
                    binding
                    and self.program.placement.is_dropped(binding)
                    and not self._is_local_of_pure(binding)
                ):
                    return True
            if isinstance(expression, ast.Name) or any(s.binding for s in self.evaluations(expression)):
                break
            holders = self.program.trace.values(expression.value)
            if any(isinstance(holder, Node) for holder in holders):
                break
            expression = expression.value
        return False

    def _is_local_of_pure(self, binding: Binding) -> bool:
        owner = binding.owner
        if not isinstance(owner, Frame):
            return False
        is_inner = self.units.lexical_frame(owner) is not owner
        return (
            self.is_pure
            and (is_inner or self.units.kind(owner) is FunctionKind.PURE)
            or is_inner
            and not self.staging.is_gone(binding.value)
        )

    def hoisted(self, hoist: Hoist) -> Lines:
        self._making = hoist.expression
        code = self._made(hoist)
        self._making = None
        before, self.before = self.before, []
        if code == NOTHING and hoist.is_resource and hoist.expression not in self.plan.iterators.rebound:
            return before
        return [*before, *f"{self.local(hoist.holds[0][0], hoist.name)} = {code}".split("\n")]

    def _made(self, hoist: Hoist) -> str:
        resources = hoist.resources
        if not resources or resources[0].op == Op.ITERATOR:
            return self.text(hoist.expression)
        make = new_metric if resources[0].op == Op.METRIC else new_layer
        return agreed((make(self, resource) for resource in resources), resources[0], "the layer")

    def statement(self, statement: ast.stmt) -> Lines:
        value = getattr(statement, "value", None)
        if value is None or not isinstance(statement, ast.Assign | ast.Expr | ast.Return):
            return self.simple(statement)
        if (
            self.staging.is_gone_at(value)
            and not self.is_pure
            and not any(n.op == Op.ITERATOR for n in self.nodes(value))
        ):
            return self.simple(statement, self._without_gone(statement, value))
        code, targets = self.text(value), self.runs.targets(value)
        if code == NOTHING and not isinstance(value, ast.Constant):
            is_declared = value in self.plan.iterators.rebound or any(
                isinstance(t, ast.Attribute) for t in getattr(statement, "targets", ())
            )
            is_iterator = any(node.op == Op.ITERATOR for node in self.nodes(value))
            if isinstance(statement, ast.Expr) or targets == [] or is_iterator and not is_declared:
                return self.simple(statement, "")
        if (
            targets is not None
            and isinstance(statement, ast.Assign)
            and len(targets) < len(getattr(statement.targets[0], "elts", [None]))
        ):
            names = ", ".join(map(self.text, targets))
            return self.simple(statement, f"{names} = {code}" if names else code)
        return self.simple(statement, self.spliced(statement, {value: code}))

    def _without_gone(self, statement: ast.Assign | ast.Expr | ast.Return, value: ast.expr) -> str:
        """What is left of a statement that passes on a Session or a tensor."""
        results = self.program.trace.values(value)
        columns = {
            tuple(self.staging.is_gone(item) for item in r.items)
            for r in results
            if isinstance(r, Seq) and r.exact
        }
        kept = [n for n, is_gone in enumerate(columns.pop()) if not is_gone] if len(columns) == 1 else []
        if isinstance(statement, ast.Return):
            if isinstance(value, ast.Tuple):
                return "return " + ", ".join(self.text(value.elts[n]) for n in kept) if kept else "return"
            return "\n".join([*self.calls_in(value), "return"])
        target = statement.targets[0] if isinstance(statement, ast.Assign) else None
        frames = self.staging.called_at.get(value, ())
        if kept and frames and self.units.kind(frames[0]) in (FunctionKind.HOST, FunctionKind.MEMBER):
            returns = [
                step.statement
                for frame in frames
                for step in frame.steps
                if isinstance(step.statement, ast.Return)
            ]
            if not (isinstance(target, ast.Tuple) and all(isinstance(r.value, ast.Tuple) for r in returns)):
                raise Obstacle.MIXED_STATEMENT.at(
                    self.program.at(value), "this call returns tensors mixed with others"
                )
            return f"{', '.join(self.text(target.elts[n]) for n in kept)} = {self.text(value)}"
        return "\n".join(self.calls_in(value))

    def calls_in(self, expression: ast.AST) -> Lines:
        """The calls in an expression that goes, where they still have work to do."""
        frames = self.staging.called_at.get(expression, ())
        if expression in self.program.kept.hoists:
            return []
        if (
            isinstance(expression, ast.Call)
            and frames
            and self.units.kind(frames[0]) in (FunctionKind.HOST, FunctionKind.MEMBER)
        ):
            return self.text(expression).split("\n")
        lines = [
            line
            for node in self.nodes(expression)
            if node.op in (Op.CONFIG, Op.CONFIGURE)
            for line in setting_lines(self, node)
        ]
        return [line for child in ast.iter_child_nodes(expression) for line in self.calls_in(child)] + lines
