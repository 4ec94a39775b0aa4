"""Write a module anew: its functions, those that become classes, and the new definitions."""

from __future__ import annotations

import ast
import re

from tf1migrate.analysis.module import Module
from tf1migrate.codemods.blocked import Blocked
from tf1migrate.codemods.sessions import layout
from tf1migrate.codemods.sessions.emit.blocks import GAP, BlockWriter, filled
from tf1migrate.codemods.sessions.emit.expressions import ResidueWriter
from tf1migrate.codemods.sessions.layout import (
    Clause,
    Lines,
    blocks_of,
    indented,
    is_code,
    joined,
    trimmed,
)
from tf1migrate.codemods.sessions.plan import signatures
from tf1migrate.codemods.sessions.plan.function_kinds import Form
from tf1migrate.codemods.sessions.steps.modules import LayerWriter
from tf1migrate.codemods.sessions.steps.step_functions import Draft
from tf1migrate.core.imports import TF
from tf1migrate.source.document import CELL_MARK


class ModuleWriter(BlockWriter):
    def __init__(self, writer: ResidueWriter, module: Module) -> None:
        super().__init__(writer, module)
        for draft in self.library.functions:
            if draft.unit.frames[0].module is module or draft.unit.definition in module.index.scopes:
                self.placed[draft.place or self._class_place(draft), draft.is_before].append(
                    self.library.lines(draft)
                )
        self.calls = {
            f: LayerWriter(self.shared, f).call_body()
            for f, form in self.shared.units.forms.items()
            if form is Form.LAYER and f in module.index.scopes and isinstance(f, ast.FunctionDef)
        }

    def _class_place(self, draft: Draft) -> ast.AST:
        """A method comes after the last one that built the graph."""
        definition = draft.unit.definition
        if isinstance(definition, ast.FunctionDef):
            return definition.args
        members = [frame.node for frame in draft.unit.frames]
        [body] = blocks_of(definition)
        return next((statement for statement in reversed(body) if statement in members), body[-1])

    def text(self) -> str:
        if not self.module.tree.body:
            return self.module.text
        body = self.module.tree.body
        count = next((n for n, s in enumerate(body) if not _is_preamble(s)), len(body))
        head, rest = self.block(body[:count]), self.block(body[count:], follows=bool(count))
        added = [
            line for lines in self.shared.definitions[self.module].values() for line in (GAP, *lines, GAP)
        ]
        lines = joined(joined([*head, *added], rest), self.source.tail())
        return self._with_step_imports(layout.finished(_spaced(lines)))

    def _with_step_imports(self, text: str) -> str:
        """`from model import x, loss` now imports the steps in place of the graph values."""
        shared, index = self.shared, self.module.index
        for source in {f.node: f for f in shared.trace.frames if f.outer is None}.values():
            gone = {binding.name for binding in source.history if shared.roles.is_dropped(binding)}
            steps = [d.name for d in self.library.functions if d.unit.definition is source.node]
            for statement in shared.imports_from(self.module, source) if gone else ():
                old = self.module.source(statement)
                rest = text.replace(old, "", 1)
                used = [name for name in steps if re.search(rf"(?<![\w.]){name}\b(?!\s*=[^=])", rest)]
                lost = [alias for alias in statement.names if alias.name in gone]
                if any(
                    len(index.top.bindings.get(name, ())) > any(a.name == name and not a.asname for a in lost)
                    or any(
                        name in scope.bindings for scope in index.scopes.values() if scope is not index.top
                    )
                    for name in used
                ):
                    raise Blocked(shared.at(statement), "the name of a step that this has to import is taken")
                if statement.names[0].name == "*" or not (lost or used):
                    continue
                if "#" in old or statement.names == lost and not used:
                    raise Blocked(shared.at(statement), "this import of graph values cannot be rewritten")
                names = [ast.unparse(alias) for alias in statement.names if alias not in lost] + used
                text = text.replace(
                    old, f"from {'.' * statement.level}{statement.module or ''} import {', '.join(names)}", 1
                )
                shared.new_imports.add(statement)
                steps = []
        return text

    def function(self, function: ast.FunctionDef) -> Lines:
        shared, writer = self.shared, self.writer
        if function not in shared.units.contexts:
            return self.source.whole(function)
        form, [clause] = shared.units.forms.get(function, Form.HOST), self.source.clauses(function)
        outside, writer.is_pure = writer.is_pure, form is Form.PURE or writer.is_pure and form is Form.HOST
        has_docstring = ast.get_docstring(function, clean=False) is not None
        docstring = self.block(function.body[:has_docstring])
        body = self.block(function.body[has_docstring:], follows=has_docstring)
        writer.is_pure = outside
        while (
            body
            and body[-1] == "return"
            and not (isinstance(last := function.body[-1], ast.Return) and last.value is None)
        ):
            body = body[: -1 if len(body) == 1 or not layout.is_blank(body[-2]) else -2]
        parameters = signatures.new_parameters(shared, function)
        kept = [
            f"{signatures.self_in(shared, function)}.{new} = {name}"
            for (owner, name), new in shared.promoted.items()
            if owner is function and name in parameters
        ]
        body = [*self.iterators.declarations.get(function, ()), *kept, *body]
        if form in (Form.LAYER, Form.BUILDER):
            return self._module_class(function, clause, docstring, body)
        head = self.source.between(clause.start, clause.end, function).split("\n")
        if signatures.is_changed(shared, function):
            receiver = signatures.receiver_of(shared, function)
            decorators = [f"@{self.source.source(decorator)}" for decorator in function.decorator_list]
            head = [
                *layout.comments_of("\n".join(head)),
                *decorators,
                *signatures.header(
                    shared, function, function.name, [receiver, *parameters] if receiver else parameters
                ),
            ]
        elif self.is_unchanged_one_liner(function, clause, "\n".join(head), body):
            return self.source.whole(function)
        return [*head, *indented(filled([*docstring, *body]), clause.step), *self.kept_on_self(function)]

    def _module_class(
        self, function: ast.FunctionDef, clause: Clause, docstring: Lines, body: Lines
    ) -> Lines:
        shared, unit = self.shared, clause.step
        if any(ast.unparse(decorator) != "staticmethod" for decorator in function.decorator_list):
            raise Blocked(shared.at(function), "a function that has to become a class has a decorator")
        has_owner = signatures.receiver_of(shared, function) is not None
        parameters = ["self", *["owner"] * has_owner, *signatures.new_parameters(shared, function)]
        start = ["super().__init__()", *["self.owner = owner"] * has_owner]
        members = [
            *docstring,
            *[""] * bool(docstring),
            *signatures.header(shared, function, "__init__", parameters),
            *indented([*start, *trimmed(body)], unit),
        ]
        if function in self.calls:
            head = signatures.header(
                shared, function, "__call__", ["self", *signatures.call_parameters(shared, function)]
            )
            members += ["", *head, *indented(filled(self.calls[function]), unit)]
        members += self.definitions(function.args)
        comments = layout.comments_of(self.source.between(clause.start, clause.end, function))
        return [
            *comments,
            f"class {function.name}({TF}.Module):",
            *indented(members, unit),
            *self.kept_on_self(function),
        ]


def _is_preamble(statement: ast.stmt) -> bool:
    is_setting = isinstance(statement, ast.Assign) and "environ" in ast.dump(statement.targets[0])
    is_docstring = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return is_setting or is_docstring or isinstance(statement, ast.Import | ast.ImportFrom)


def _spaced(lines: Lines) -> Lines:
    """Two blank lines around a new top-level definition and one around any other; none after a header."""
    result: Lines = []
    gap: int | None = None
    for line in lines:
        if line.strip() == GAP:
            gap = max(gap or 0, 2 if line == GAP else 1)
        elif layout.is_blank(line) and gap is not None:
            continue
        elif gap is None:
            result.append(line)
        else:
            while result and layout.is_blank(result[-1]):
                result.pop()
            is_first = (
                not result
                or CELL_MARK in result[-1]
                or re.search(r":\s*(#.*)?$", result[-1])
                and is_code(result[-1])
            )
            result += [*[""] * (0 if is_first else gap if line[:1].isspace() else 2), line]
            gap = None
    return result if gap is None else [*result, ""]
