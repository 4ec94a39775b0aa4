"""Write the expressions and simple statements of the code that stays where it is."""

from __future__ import annotations

import ast

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.values import Binding, Frame, Node, Seq, Value, nodes_in
from tf1migrate.analysis.scopes import function_of, parent
from tf1migrate.codemods.sessions.blocked import agreed
from tf1migrate.codemods.sessions.emit.parameter_threading import handed_arguments, reused, unless_handed
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.sessions.plan import signatures
from tf1migrate.codemods.sessions.plan.function_kinds import Form, is_named
from tf1migrate.codemods.sessions.plan.reuse import Reused
from tf1migrate.codemods.sessions.plan.shared import Hoist, Shared
from tf1migrate.codemods.sessions.runs.calls import Runs
from tf1migrate.codemods.sessions.runs.fetches import picked
from tf1migrate.codemods.sessions.runs.tracings import traced
from tf1migrate.codemods.sessions.steps.step_functions import route
from tf1migrate.codemods.sessions.syntax import names_in
from tf1migrate.codemods.sessions.templates import Lines, string
from tf1migrate.codemods.sessions.writer import NOTHING, TRANSLATORS, Writer, structure


class ResidueWriter(Writer):
    runs: Runs

    def __init__(self, shared: Shared) -> None:
        super().__init__(shared)
        self.is_pure = False  # inside a function that is called at each step, and otherwise left alone
        self._making: ast.expr | None = None

    def nodes(self, expression: ast.AST) -> list[Node]:
        found = super().nodes(expression)
        if expression in self.shared.reuse:
            found = [node for node in found if node.op != Op.REUSE]
        return [node for node in found if not self.shared.is_in_twin(node.step.frame)] or found

    def local(self, frame: Frame, name: str) -> str:
        form, function = self.units.form(frame), frame.node
        if not isinstance(function, ast.FunctionDef) or form < Form.LAYER:
            return name
        if form is not Form.MEMBER and name == signatures.receiver_of(self.shared, function):
            return "owner"
        if name in signatures.parameters_of(self.shared, function):
            self.shared.built_with.add((function, name))
        attribute = self.shared.promoted.get((function, name))
        if attribute and self.shared.is_renamed(function, name):
            return f"{signatures.self_in(self.shared, function)}.{attribute}"
        return name

    def computed(self, node: Node, near: ast.AST) -> str:
        frames = self.units.contexts.get(function_of(near) or near, [])
        if self.is_pure and any(node in self.units.free_reads.get(frame, ()) for frame in frames):
            return self.shared.key_of(node)
        return super().computed(node, near)

    def tape(self, near: ast.AST) -> str:
        return signatures.TAPE if self.is_pure else super().tape(near)

    def iterator(self, node: Node) -> str:
        return self.runs.iterators.made(self, node)

    def special(self, expression: ast.expr) -> str | None:
        hoist = self.shared.hoists.get(expression)
        if hoist and hoist.what == "value" and expression is not self._making:
            return self.local(hoist.holds[0][0], hoist.name)
        if expression in self.shared.reuse.across_calls:
            made = (
                self.translated(expression) or self._project_call_at(expression) or self.spliced(expression)
            )
            code = unless_handed(self.shared, expression, made)
            is_whole = expression is self._making or isinstance(parent(expression), ast.stmt)
            return code if is_whole else f"({code})"
        if isinstance(expression, ast.Call) and expression in self.staging.runs_at:
            return self.runs.text(expression)
        if expression in self.runs.sites.picking_loops:
            return self.runs.functions_to_pick(expression)
        runs = self.staging.runs_at.get(getattr(expression, "value", expression))
        if runs and isinstance(expression, ast.Subscript) and picked(runs[0]) is not None:
            return self.runs.text(runs[0].call)
        if (
            self.shared.placement.is_key(expression)
            and self.staging.is_gone_at(expression)
            and not self.is_pure
        ):
            keys = (self._key(value, expression) for value in self.shared.trace.values(expression))
            return agreed(keys, self.shared.at(expression), "this key")
        if asked := [t for t in self.runs.sites.tracings if t.shape and t.shape.expression is expression]:
            codes = (
                f"{traced(self, tracing)}.structured_outputs.{getattr(expression, 'attr', 'shape')}"
                for tracing in asked
            )
            return agreed(codes, asked[0].site, "the tensor whose shape is asked for")
        if (text := self.translated(expression)) is not None:
            return text
        if expression in self.staging.called_at:
            return self._project_call_at(expression)
        if expression in self.shared.selections:
            return self._selection(expression)
        if isinstance(expression, ast.Name | ast.Attribute | ast.Subscript) and (
            text := self._access(expression)
        ):
            return text
        if isinstance(expression, ast.UnaryOp) and isinstance(expression.op, ast.Not):
            return self._negation(expression)
        return self.identity_form(expression)

    def variable_reused(self, node: Node) -> str:
        times = self.nodes(node.expression)
        values: Reused = {other.step.frame: other.facts["of"] for other in times}
        return (
            reused(self, node.expression, values)
            if len(values) == len(times)
            else super().variable_reused(node)
        )

    def _key(self, value: Value, near: ast.expr) -> str:
        """A feed dict that is kept has the placeholders' names as keys."""

        def name(leaf: Value) -> str:
            names = (self.shared.key_of(node) for node in nodes_in(leaf))
            return string(agreed(names, self.shared.at(near), "this key"))

        return structure(self, value, name, near)

    def _negation(self, expression: ast.UnaryOp) -> str | None:
        if not any(node.op == Op.SHOULD_STOP for node in self.nodes(expression.operand)):
            return None
        test = self.text(expression.operand)
        return "True" if test == "False" else test[1:-1].replace(" >= ", " < ")

    def _selection(self, expression: ast.expr) -> str:
        """Variables that were picked by name are now listed."""
        found = [
            self.variable_list(s.value, s.frame, s.time, expression) for s in self.evaluations(expression)
        ]
        return agreed(found, self.shared.at(expression), "this list of variables")

    def _access(self, expression: ast.Name | ast.Attribute | ast.Subscript) -> str | None:
        evaluations = [s for s in self.evaluations(expression) if not self.shared.is_in_twin(s.frame)]
        is_read = isinstance(expression.ctx, ast.Load)
        if is_read and evaluations and not self._is_step_parameter(expression) and self._is_lost(expression):
            texts = (self.reach(s.value, s.frame, s.time, expression) for s in evaluations)
            return agreed(texts, evaluations[0].step, f"`{ast.unparse(expression)}`")
        if not isinstance(expression, ast.Name):
            return None
        index = self.shared.module_of(expression).index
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
                    and self.shared.placement.is_dropped(binding)
                    and not self._is_local_of_pure(binding)
                ):
                    return True
            if isinstance(expression, ast.Name) or any(s.binding for s in self.evaluations(expression)):
                break
            holders = self.shared.trace.values(expression.value)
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
            and (is_inner or self.units.form(owner) is Form.PURE)
            or is_inner
            and not self.staging.is_gone(binding.value)
        )

    def _is_step_parameter(self, expression: ast.expr) -> bool:
        function = function_of(expression)
        return isinstance(expression, ast.Name) and expression.id in self.shared.threaded.get(
            function or expression, ()
        )

    def _project_call_at(self, call: ast.expr) -> str | None:
        frames = self.staging.called_at.get(call)
        if not (frames and isinstance(call, ast.Call)):
            return None
        own = [frame for frame in frames if frame.caller and not self.shared.is_in_twin(frame.caller.frame)]
        function = frames[0].node
        if (
            own
            and all(frame in self.shared.twins for frame in own)
            and self.units.form(frames[0]) is Form.HOST
        ):
            texts = (self.reach(f.result or Value(), f.caller.frame, f.born, call) for f in own if f.caller)
            return agreed(texts, self.shared.at(call), "the reused variable")
        if not signatures.is_changed(self.shared, function) and not any(
            signatures.is_changed(self.shared, f.node) for f in frames
        ):
            return None
        assert isinstance(function, ast.FunctionDef)
        form = self.units.form(frames[0])
        if form in (Form.LAYER, Form.BUILDER) and call is not self._making:
            raise Obstacle.MIXED_STATEMENT.at(
                self.shared.at(call), "this call builds part of the graph where that cannot be moved"
            )
        added = {
            name: self._passed_step(name, frames, call) for name in self.shared.threaded.get(function, ())
        }
        added |= handed_arguments(self, call, frames)
        if form is Form.PURE:
            for name in signatures.extra_parameters(self.shared, function):
                nodes = [signatures.captured(self.shared, frame).get(name) for frame in frames]
                added[name] = (
                    self.tape(call)
                    if name == signatures.TAPE
                    else self.computed(nodes[0], call)
                    if nodes[0]
                    else "None"
                )
        parameters = signatures.new_parameters(self.shared, function)
        for name, argument in frames[0].arguments.items():
            is_used = name in parameters or form is Form.LAYER and (function, name) in self.shared.called_with
            if (
                not is_used
                and not self.staging.is_gone_at(argument)
                and not self.shared.purity.of_expression(argument)
            ):
                self.shared.built_with.add((function, name))
        if form in (Form.LAYER, Form.BUILDER) and signatures.receiver_of(self.shared, function):
            if not isinstance(call.func, ast.Attribute):
                raise Obstacle.FUNCTION_SIGNATURE.at(
                    self.shared.at(call), "a method that has to become a class is called through another name"
                )
            added["owner"], parameters = self.text(call.func.value), ["owner", *parameters]
        return self.passed(call, parameters, added, self.text(call.func))

    def _passed_step(self, name: str, frames: list[Frame], call: ast.Call) -> str:
        texts = []
        for frame in frames:
            provided = self.runs.sites.provided[frame]
            if name in provided and frame.caller:
                draft = provided[name]
                texts.append(
                    f"{route(self, draft.unit, frame.caller.frame, frame.born)}{draft.name}"
                    if draft
                    else name
                )
        return agreed(texts, self.shared.at(call), "the step to pass") if texts else "None"

    def hoisted(self, hoist: Hoist) -> Lines:
        self._making, expression = hoist.expression, hoist.expression
        things = [value for _, value in hoist.holds if isinstance(value, Node)]
        if hoist.what == "averages":
            starts = (TRANSLATORS["start averages"](self, thing) or "" for thing in things)
            return agreed(starts, things[0], "the moving average").split("\n")
        if hoist.what in ("layer", "metric"):
            codes = (TRANSLATORS[f"new {hoist.what}"](self, thing) or "" for thing in things)
            code = agreed(codes, things[0], "the layer")
            code = (
                unless_handed(self.shared, expression, code)
                if expression in self.shared.reuse.across_calls
                else code
            )
        else:
            code = NOTHING if hoist.what == "deferred" else self.text(expression)
        self._making = None
        if expression in self.shared.reuse.across_passes and names_in(
            self.shared.copies.tree(code)
        ) & names_in(hoist.statement, ast.Store):
            raise Obstacle.MIXED_STATEMENT.at(
                self.shared.at(expression), "a loop reuses this, but makes it from one pass's values"
            )
        before, self.before = self.before, []
        if code == NOTHING and hoist.what == "iterator" and expression not in self.shared.declared:
            return before
        return [*before, *f"{self.local(hoist.holds[0][0], hoist.name)} = {code}".split("\n")]

    def statement(self, statement: ast.stmt) -> Lines:
        value = getattr(statement, "value", None)
        if value is None or not isinstance(statement, ast.Assign | ast.Expr | ast.Return):
            return self.simple(statement)
        function = function_of(statement)
        if isinstance(statement, ast.Return) and self.units.forms.get(function or statement) in (
            Form.LAYER,
            Form.BUILDER,
        ):
            return self.simple(statement, "return")
        if (
            self.staging.is_gone_at(value)
            and not self.is_pure
            and not any(n.op == Op.ITERATOR for n in self.nodes(value))
        ):
            return self.simple(statement, self._without_gone(statement, value))
        code, targets = self.text(value), self.runs.targets(value)
        if code == NOTHING and not isinstance(value, ast.Constant):
            is_declared = value in self.shared.declared or any(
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
        before = self.before
        self.shared.replacements[value] = code
        try:
            return self.simple(statement, self._respliced(statement, before))
        finally:
            del self.shared.replacements[value]

    def _respliced(self, statement: ast.stmt, before: Lines) -> str:
        code = self.spliced(statement)
        self.before = before
        return code

    def _without_gone(self, statement: ast.Assign | ast.Expr | ast.Return, value: ast.expr) -> str:
        """What is left of a statement that passes on a Session or a tensor."""
        results = self.shared.trace.values(value)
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
        if kept and frames and self.units.form(frames[0]) in (Form.HOST, Form.MEMBER):
            returns = [
                step.statement
                for frame in frames
                for step in frame.steps
                if isinstance(step.statement, ast.Return)
            ]
            if not (isinstance(target, ast.Tuple) and all(isinstance(r.value, ast.Tuple) for r in returns)):
                raise Obstacle.MIXED_STATEMENT.at(
                    self.shared.at(value), "this call returns tensors mixed with others"
                )
            return f"{', '.join(self.text(target.elts[n]) for n in kept)} = {self.text(value)}"
        return "\n".join(self.calls_in(value))

    def calls_in(self, expression: ast.AST) -> Lines:
        """The calls in an expression that goes, where they still have work to do."""
        frames = self.staging.called_at.get(expression, ())
        if expression in self.shared.hoists:
            return []
        if (
            isinstance(expression, ast.Call)
            and frames
            and self.units.form(frames[0]) in (Form.HOST, Form.MEMBER)
        ):
            return self.text(expression).split("\n")
        lines = [
            line
            for node in self.nodes(expression)
            if node.op in (Op.CONFIG, Op.CONFIGURE)
            for line in (TRANSLATORS["settings"](self, node) or "").splitlines()
        ]
        return [line for child in ast.iter_child_nodes(expression) for line in self.calls_in(child)] + lines
