"""Write an expression or a statement anew, changing only the parts that have to change."""

from __future__ import annotations

import ast
from collections.abc import Callable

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
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.sessions.paths import Paths
from tf1migrate.codemods.sessions.plan.program import TracedProgram
from tf1migrate.codemods.sessions.refusals import agreed
from tf1migrate.codemods.sessions.syntax import parts_of
from tf1migrate.codemods.sessions.templates import Changes, Lines, operand, string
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

    def __init__(self, program: TracedProgram, adds_fields: bool) -> None:
        self.paths = Paths(program, self.local, adds_fields)
        self.program, self.staging, self.units = program, program.staging, program.units
        self.before: Lines = []  # statements that must precede the one being written
        self.forward: Lines = []  # those of them that a gradient tape must record
        self.restated: dict[ast.stmt, str] = {}  # statements that a translator has written whole

    def evaluations(self, expression: ast.AST) -> list[Evaluation]:
        return self.program.evaluations(expression)

    def nodes(self, expression: ast.AST) -> list[Node]:
        return self.staging.made_at.get(expression, [])

    def local(self, frame: Frame, name: str) -> str:
        raise NotImplementedError

    def computed(self, node: Node, near: ast.AST) -> str:
        """The code for a per-run node's value."""
        raise Obstacle.MIXED_STATEMENT.at(
            self.program.at(near), "this needs a value that only exists during a run"
        )

    def iterator(self, node: Node) -> str:
        raise Obstacle.ITERATORS.at(node, "an iterator is made in the middle of a step")

    def special(self, expression: ast.expr) -> str | None:
        raise NotImplementedError

    def text(self, expression: ast.expr) -> str:
        is_literal = isinstance(expression, ast.Constant) and expression not in self.program.kept.hoists
        found = self.program.index_tests.get(expression) or (None if is_literal else self.special(expression))
        return self.spliced(expression) if found is None else found

    def translated(self, expression: ast.expr) -> str | None:
        nodes = [node for node in self.nodes(expression) if node.op in TRANSLATORS]
        if not nodes:
            return None
        # The first node of each evaluation stands for it; a layer's variables come with their layer.
        op = nodes[0].op
        chosen = [node for node in nodes if node.op == op]
        if {node.step for node in chosen} != {node.step for node in nodes}:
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
        return self.program.trace.steps[statement_of(near)][0].frame

    def identity_form(self, expression: ast.expr) -> str | None:
        """TF1 compared and hashed tensors by identity. TF2 compares their values, and cannot hash them."""
        if self.program.placement.is_key(expression) and not self.staging.is_gone_at(expression):
            return f"{operand(self.spliced(expression))}.ref()"
        if expression not in self.program.identity_tests:
            return None
        assert isinstance(expression, ast.Compare)
        if not isinstance(expression.ops[0], ast.Eq | ast.NotEq):
            raise Obstacle.BUILD_TIME_VALUE.at(
                self.program.at(expression), "`in` looked for this very tensor, and would now compare values"
            )
        left, right = (operand(self.text(side)) for side in (expression.left, expression.comparators[0]))
        if any(
            isinstance(side, ast.Constant) and side.value is not None
            for side in (expression.left, *expression.comparators)
        ):
            raise Obstacle.BUILD_TIME_VALUE.at(
                self.program.at(expression),
                "`==` on a tensor compared identities in TF1, which is seldom meant",
            )
        return f"{left} {'is' if isinstance(expression.ops[0], ast.Eq) else 'is not'} {right}"

    def find(self, value: Value, frame: Frame, time: int) -> str | None:
        return self.paths.to(value, frame, time)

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
        what = f"the {value.value_kind.name.lower()}" if isinstance(value, Node) else "something"
        raise Obstacle.OUT_OF_SCOPE.at(
            self.program.at(near), f"{what} that this needs has no name that can be seen from here"
        )

    def variable_list(self, value: Value, frame: Frame, time: int, near: ast.AST) -> str:
        """A list of these variables, with all those of a layer as `*layer.trainable_variables`."""
        if not (isinstance(value, Seq) and value.exact):
            raise Obstacle.UNFOLLOWED_CODE.at(
                self.program.at(near), "it is not known which variables there are at this point"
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

    def changes(self, node: ast.AST, written: Changes | None = None) -> dict[ast.expr, str]:
        """The code for each part of a node. `written` has that of the parts which are done already."""
        written = written or {}
        return {part: written.get(part) or self.text(part) for part in sorted(parts_of(node), key=start_of)}

    def spliced(self, node: ast.AST, written: Changes | None = None) -> str:
        """Old code, with its parts written anew."""
        changes = self.changes(node, written)
        if isinstance(node, ast.Assign | ast.Expr | ast.Return) and node.value:
            is_new = node.value in self.program.copies.effective(changes)
            targets = "".join(f"{changes[target]} = " for target in getattr(node, "targets", ()))
            if is_new:
                return "return " * isinstance(node, ast.Return) + targets + changes[node.value]
        return self.program.copies.of(node, changes)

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
            for v in self.program.trace.values(statement.target)
        ):
            return None
        target, symbol = self.text(statement.target), ast.unparse(ast.BinOp(_BLANK, statement.op, _BLANK))
        return f"{target} = {target}{symbol}{operand(self.text(statement.value))}"


def structure(writer: Writer, value: Value, leaf: Callable[[Value], str], near: ast.AST) -> str:
    """A literal with the form of a list, tuple or dict."""
    if isinstance(value, Map):
        keys = [literal(entry.key) for entry in value.entries.values()]
        if ... in keys:
            raise Obstacle.UNFOLLOWED_CODE.at(
                writer.program.at(near), "the keys of this dict of tensors are not known"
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
        seen = writer.program.evaluations(value.maker)[0]
        return templates.call(writer.reach(seen.value, writer.viewer(near), seen.time, near), items)
    inside = ", ".join(items)
    return f"[{inside}]" if value.kind == "list" else f"({inside}{',' * (len(items) == 1)})"
