"""Write an expression or a statement anew, changing only the parts that have to change."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.trace import Evaluation
from tf1migrate.analysis.interpreter.values import (
    Frame,
    Map,
    Node,
    Seq,
    Value,
    ValueKind,
    literal,
    nodes_in,
)
from tf1migrate.analysis.scopes import parent, statement_of
from tf1migrate.codemods.sessions import templates
from tf1migrate.codemods.sessions.blocked import agreed
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.sessions.paths import path_to
from tf1migrate.codemods.sessions.plan.function_kinds import Form
from tf1migrate.codemods.sessions.plan.hoisting import name_variable
from tf1migrate.codemods.sessions.plan.shared import Shared
from tf1migrate.codemods.sessions.syntax import parts_of
from tf1migrate.codemods.sessions.templates import Lines, operand, string
from tf1migrate.source.syntax import start_of

Translator = Callable[["Writer", Node], str | None]
TRANSLATORS: dict[str, Translator] = {}
_BLANK = ast.Name("")
NOTHING = "None"  # what an operation with no value is written as; a statement of it is left out


def translates(*ops: str) -> Callable[[Translator], Translator]:
    """Write the expression that made a node with one of these ops. None leaves it as it is."""

    def register(translator: Translator) -> Translator:
        TRANSLATORS.update(dict.fromkeys(ops, translator))
        return translator

    return register


class Writer:
    """Subclasses say how names are spelled, and where a per-run value is to be had."""

    def __init__(self, shared: Shared) -> None:
        self.shared, self.staging, self.units = shared, shared.staging, shared.units
        self.before: Lines = []  # statements that must precede the one being written
        self.forward: Lines = []  # those of them that a gradient tape must record
        self.restated: dict[ast.stmt, str] = {}  # statements that a translator has written whole

    def evaluations(self, expression: ast.AST) -> list[Evaluation]:
        return self.shared.evaluations(expression)

    def nodes(self, expression: ast.AST) -> list[Node]:
        return self.staging.made_at.get(expression, [])

    def local(self, frame: Frame, name: str) -> str:
        return name

    def computed(self, node: Node, near: ast.AST) -> str:
        """The code for a per-run node's value."""
        raise Obstacle.MIXED_STATEMENT.at(
            self.shared.at(near), "this needs a value that only exists during a run"
        )

    def is_needed(self, node: Node) -> bool:
        return True

    def tape(self, near: ast.AST) -> str:
        raise Obstacle.GRADIENTS.at(self.shared.at(near), "gradients are taken outside any step")

    def iterator(self, node: Node) -> str:
        raise Obstacle.ITERATORS.at(node, "an iterator is made in the middle of a step")

    def special(self, expression: ast.expr) -> str | None:
        raise NotImplementedError

    def text(self, expression: ast.expr) -> str:
        if variable := self.shared.op_names.get(expression):
            return f"{self.text(variable)}.name.removesuffix({string(':0')})"
        is_literal = isinstance(expression, ast.Constant) and expression not in self.shared.hoists
        found = self.shared.replacements.get(expression) or (None if is_literal else self.special(expression))
        return self.spliced(expression) if found is None else found

    def translated(self, expression: ast.expr) -> str | None:
        nodes = [node for node in self.nodes(expression) if node.op in TRANSLATORS]
        if not nodes:
            return None
        # The first node of each evaluation stands for it; a layer's variables come with their layer.
        firsts = {node.step: node for node in reversed(nodes)}
        op = firsts[nodes[0].step].op
        chosen = [node for node in nodes if node.op == op]
        if any(node.op != op and {op, node.op} != {Op.WEIGHTS, Op.REUSE} for node in firsts.values()):
            raise Obstacle.VARIABLE_CREATION.at(
                nodes[0], "this makes a variable at one time and reuses it at another"
            )
        before, forward = self.before, self.forward
        answers = []
        for node in chosen:
            self.before, self.forward = [], []
            answers.append((TRANSLATORS[op](self, node), tuple(self.before), tuple(self.forward)))
        text, more, more_forward = agreed(answers, nodes[0], "the new code")
        self.before, self.forward = [*before, *more], [*forward, *more_forward]
        return text

    def argument(self, node: Node, parameter: str) -> str | None:
        """The code of an argument, or None if it was left out or is None."""
        if (
            parameter not in node.arguments
            or literal(node.arguments[parameter]) is None
            and isinstance(node.sources.get(parameter), ast.Constant)
        ):
            return None
        if parameter not in node.sources:
            raise Obstacle.FUNCTION_SIGNATURE.at(
                node, f"the argument `{parameter}` is passed in a way that cannot be rewritten"
            )
        return self.text(node.sources[parameter])

    def keywords(self, node: Node, names: str) -> list[str]:
        """`old` or `old:new` for each argument to pass on, if it was given."""
        pairs = ((name.partition(":")[0], name.rpartition(":")[2]) for name in names.split())
        return [f"{new}={text}" for old, new in pairs if (text := self.argument(node, old)) is not None]

    def viewer(self, near: ast.AST) -> Frame:
        """A frame that runs the code being written."""
        return self.shared.trace.steps[statement_of(near)][0].frame

    def identity_form(self, expression: ast.expr) -> str | None:
        """TF1 compared and hashed tensors by identity. TF2 compares their values, and cannot hash them."""
        if self.shared.placement.is_key(expression) and not self.staging.is_gone_at(expression):
            return f"{operand(self.spliced(expression))}.ref()"
        if expression not in self.shared.identity_tests:
            return None
        assert isinstance(expression, ast.Compare)
        if not isinstance(expression.ops[0], ast.Eq | ast.NotEq):
            raise Obstacle.BUILD_TIME_VALUE.at(
                self.shared.at(expression), "`in` looked for this very tensor, and would now compare values"
            )
        left, right = (operand(self.text(side)) for side in (expression.left, expression.comparators[0]))
        if any(
            isinstance(side, ast.Constant) and side.value is not None
            for side in (expression.left, *expression.comparators)
        ):
            raise Obstacle.BUILD_TIME_VALUE.at(
                self.shared.at(expression),
                "`==` on a tensor compared identities in TF1, which is seldom meant",
            )
        return f"{left} {'is' if isinstance(expression.ops[0], ast.Eq) else 'is not'} {right}"

    def find(self, value: Value, frame: Frame, time: int) -> str | None:
        return path_to(self.shared, value, frame, self.local, time)

    def reach(self, value: Value, frame: Frame, time: int, near: ast.AST) -> str:
        """The code for any value: per run, lasting or constant."""
        if (
            isinstance(value, Node)
            and value in self.staging.per_run
            and value.value_kind is not ValueKind.VARIABLE
        ):
            return self.computed(value, near)
        if (
            isinstance(value, Node)
            and value.value_kind is ValueKind.HANDLE
            and isinstance(parent(near), ast.Dict)
        ):
            return NOTHING  # each run names the iterator that it reads
        if (known := literal(value)) is not ...:
            return string(known) if isinstance(known, str) else repr(known)
        if found := self.find(value, frame, time):
            return found
        if isinstance(value, Node) and "slot" in value.facts and value.facts["name"]:
            optimizer, (variable, slot) = (
                self.reach(value.facts["owner"], frame, time, near),
                value.facts["slot"],
            )
            if variable is None:
                return f"{optimizer}.{slot}"
            arguments = [self.reach(variable, frame, time, near), string(slot)]
            return templates.call(f"{optimizer}.get_slot", arguments)
        if isinstance(value, Node) and value.op == Op.VARIABLE and "owner" not in value.facts:
            name_variable(self.shared, value, frame)
            if found := self.find(value, frame, time):
                return found
        if isinstance(value, Node) and "average_of" in value.facts:
            averages, of = (
                self.reach(value.facts[key], frame, time, near) for key in ("owner", "average_of")
            )
            return f"{averages}.average({of})"
        what = f"the {value.value_kind.name.lower()}" if isinstance(value, Node) else "something"
        raise Obstacle.OUT_OF_SCOPE.at(
            self.shared.at(near), f"{what} that this needs has no name that can be seen from here"
        )

    def variable_reused(self, node: Node) -> str:
        return self.reach(node.facts["of"], node.step.frame, node.time, node.expression)

    def variable_list(self, value: Value, frame: Frame, time: int, near: ast.AST) -> str:
        """A list of these variables, with all those of a layer as `*layer.trainable_variables`."""
        if not (isinstance(value, Seq) and value.exact):
            raise Obstacle.UNFOLLOWED_CODE.at(
                self.shared.at(near), "it is not known which variables there are at this point"
            )
        texts: dict[str, None] = {}
        for variable in nodes_in(value):
            layer = variable.facts.get("owner")
            trained = (
                [part for part in layer.facts.get("variables", ()) if part.facts["trainable"]]
                if layer
                else []
            )
            if layer and variable in trained and all(part in value.items for part in trained):
                texts[f"*{self.reach(layer, frame, time, near)}.trainable_variables"] = None
            else:
                texts[self.reach(variable, frame, time, near)] = None
        if len(texts) == 1 and (only := next(iter(texts)))[0] == "*":
            return only[1:]
        return f"[{', '.join(list(texts))}]"

    def changes(self, node: ast.AST) -> dict[ast.expr, str]:
        return {part: self.text(part) for part in sorted(parts_of(node), key=start_of)}

    def spliced(self, node: ast.AST) -> str:
        """Old code, with its parts written anew."""
        changes = self.changes(node)
        if isinstance(node, ast.Assign | ast.Expr | ast.Return) and node.value:
            is_new = node.value in self.shared.copies.effective(changes)
            targets = "".join(f"{changes[target]} = " for target in getattr(node, "targets", ()))
            if is_new:
                return "return " * isinstance(node, ast.Return) + targets + changes[node.value]
        return self.shared.copies.of(node, changes)

    def with_item(self, item: ast.withitem) -> str:
        target = f" as {operand(self.text(item.optional_vars))}" if item.optional_vars else ""
        return self.text(item.context_expr) + target

    def simple(self, statement: ast.stmt, code: str | None = None) -> Lines:
        """A simple statement, with what must precede it."""
        code = (self._without_update(statement) or self.spliced(statement)) if code is None else code
        code = self.restated.pop(statement, code)
        before, self.before = self.before, []
        return [*before, *code.splitlines()]

    def _without_update(self, statement: ast.stmt) -> str | None:
        """`variable += 1` made a new tensor in TF1, and raises in TF2."""
        if not isinstance(statement, ast.AugAssign):
            return None
        if not any(
            isinstance(v, Node) and v.value_kind is ValueKind.VARIABLE
            for v in self.shared.trace.values(statement.target)
        ):
            return None
        target, symbol = self.text(statement.target), ast.unparse(ast.BinOp(_BLANK, statement.op, _BLANK))
        return f"{target} = {target}{symbol}{operand(self.text(statement.value))}"

    def passed(self, call: ast.Call, parameters: Sequence[str], added: dict[str, str], callee: str) -> str:
        """A call of one of the project's functions, which now has these parameters."""
        frames = self.staging.called_at[call]
        agreed((frame.node for frame in frames), self.shared.at(call), "the function that is called")
        if any(isinstance(a, ast.Starred) for a in call.args) or any(k.arg is None for k in call.keywords):
            raise Obstacle.FUNCTION_SIGNATURE.at(
                self.shared.at(call), "`*` or `**` hides the arguments of a function that has to change"
            )
        given = frames[0].arguments
        if len(given) != len(call.args) + len(call.keywords):
            raise Obstacle.FUNCTION_SIGNATURE.at(
                self.shared.at(call), "a function that has to change takes `*` or `**` arguments"
            )
        texts, by_position = [], True
        function = frames[0].function
        keyword_only = {parameter.arg for parameter in function.node.args.kwonlyargs} if function else set()
        for name in parameters:
            text = added.get(name) or (self.text(given[name]) if name in given else None)
            by_position &= (
                text is not None
                and name not in keyword_only
                and name not in self.shared.handed.get(frames[0].node, ())
                and (name in added or given[name] in call.args)
            )
            if text is not None:
                texts.append(text if by_position else f"{name}={text}")
        return templates.call(callee, texts)

    def callee_form(self, expression: ast.expr) -> Form:
        frames = self.staging.called_at.get(expression, ())
        return (
            agreed(map(self.units.form, frames), self.shared.at(expression), "what is called")
            if frames
            else Form.HOST
        )


def structure(writer: Writer, value: Value, leaf: Callable[[Value], str], near: ast.AST) -> str:
    """A literal with the form of a list, tuple or dict."""
    if isinstance(value, Map):
        keys = [literal(entry.key) for entry in value.entries.values()]
        if ... in keys:
            raise Obstacle.UNFOLLOWED_CODE.at(
                writer.shared.at(near), "the keys of this dict of tensors are not known"
            )
        texts = [string(key) if isinstance(key, str) else repr(key) for key in keys]
        pairs = [
            f"{key}: {structure(writer, e.value, leaf, near)}"
            for key, e in zip(texts, value.entries.values(), strict=True)
        ]
        return "{" + ", ".join(pairs) + "}"
    if not isinstance(value, Seq):
        return leaf(value)
    items = [structure(writer, item, leaf, near) for item in value.items]
    if value.maker:
        seen = writer.shared.evaluations(value.maker)[0]
        return templates.call(writer.reach(seen.value, writer.viewer(near), seen.time, near), items)
    inside = ", ".join(items)
    return f"[{inside}]" if value.kind == "list" else f"({inside}{',' * (len(items) == 1)})"
