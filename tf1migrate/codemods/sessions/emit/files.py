"""Edit a module: its imports, its functions, those that become classes, and the new definitions."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tf1migrate.analysis.module import Module
from tf1migrate.codemods.sessions.blocked import Gathering
from tf1migrate.codemods.sessions.emit.blocks import BlockWriter, Rewrite, joined, spaced
from tf1migrate.codemods.sessions.emit.expressions import ResidueWriter
from tf1migrate.codemods.sessions.emit.loops import as_for_loop
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.sessions.plan import signatures
from tf1migrate.codemods.sessions.plan.function_kinds import Form
from tf1migrate.codemods.sessions.steps.modules import LayerWriter
from tf1migrate.codemods.sessions.steps.step_functions import Draft
from tf1migrate.codemods.sessions.syntax import blocks_of, names_in
from tf1migrate.codemods.sessions.templates import Lines, clause
from tf1migrate.core.edits import Append, Edit, Insert, InsertAfter, Remove, block
from tf1migrate.core.imports import TF


class ModuleWriter(BlockWriter):
    def __init__(self, writer: ResidueWriter, module: Module, obstacles: Gathering) -> None:
        super().__init__(writer, module, obstacles)
        for draft in self.library.functions:
            if draft.unit.frames[0].module is module or draft.unit.definition in module.index.scopes:
                place = draft.place or self._class_place(draft)
                self.placed[place, draft.is_before].append(self.library.lines(draft))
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

    def edits(self) -> list[Edit]:
        body = self.module.tree.body
        edits = self.block(body).edits
        if added := spaced(self.shared.definitions[self.module].values(), 2):
            count = next((n for n, statement in enumerate(body) if not _is_preamble(statement)), len(body))
            edits.insert(
                0, self.copies.edit(InsertAfter if count else Insert, body[max(count - 1, 0)], added)
            )
        return [*edits, *self._step_imports(edits)]

    def _step_imports(self, edits: list[Edit]) -> Iterator[Edit]:
        """`from model import x, loss` now imports the steps in place of the graph values."""
        shared = self.shared
        for source in {f.node: f for f in shared.trace.frames if f.outer is None}.values():
            gone = {binding.name for binding in source.history if shared.placement.is_dropped(binding)}
            statements = shared.imports_from(self.module, source) if gone else []
            read = {name for edit in edits if statements for name in names_read_by(edit)}
            used = [
                d.name for d in self.library.functions if d.unit.definition is source.node and d.name in read
            ]
            for statement in statements:
                lost = [alias for alias in statement.names if alias.name in gone]
                self._check_import(statement, lost, used)
                if statement.names[0].name != "*" and (lost or used):
                    kept = {alias.name for alias in lost if alias.name in used and not alias.asname}
                    yield from (Remove(alias) for alias in lost if alias.asname or alias.name not in kept)
                    yield from (Append(statement, name) for name in used if name not in kept)
                    shared.new_imports.add(statement)
                    used = []

    def _check_import(self, statement: ast.ImportFrom, lost: list[ast.alias], used: list[str]) -> None:
        index = self.module.index
        for name in used:
            is_imported = any(alias.name == name and not alias.asname for alias in lost)
            is_local = any(
                name in scope.bindings for scope in index.scopes.values() if scope is not index.top
            )
            if is_local or len(index.top.bindings.get(name, ())) > is_imported:
                raise Obstacle.OUT_OF_SCOPE.at(
                    self.shared.at(statement), "the name of a step that this has to import is taken"
                )
        if statement.names == lost and not used:
            raise Obstacle.SHARED_CODE.at(
                self.shared.at(statement), "this import of tensors cannot be rewritten"
            )

    def drained(self, statement: ast.stmt) -> Rewrite:
        return as_for_loop(self, self.iterators.drains[statement])

    def function(self, function: ast.FunctionDef) -> Rewrite:
        shared, writer = self.shared, self.writer
        if function not in shared.units.contexts:
            return Rewrite()
        form = shared.units.forms.get(function, Form.HOST)
        start = ast.get_docstring(function, clean=False) is not None
        outside, writer.is_pure = writer.is_pure, form is Form.PURE or writer.is_pure and form is Form.HOST
        try:
            body = self.block(function.body[start:])
        finally:
            writer.is_pure = outside
        parameters = signatures.new_parameters(shared, function)
        opening = list(self.iterators.declarations.get(function, ())) + [
            f"{signatures.self_in(shared, function)}.{new} = {name}"
            for (owner, name), new in shared.promoted.items()
            if owner is function and name in parameters
        ]
        if form in (Form.LAYER, Form.BUILDER):
            lines = [*opening, *[block(function.body[start:])] * bool(function.body[start:])]
            return self.replaced(function, self._module_class(function, function.body[:start], lines), body)
        first = self.inserted(Insert, function.body[min(start, len(function.body) - 1)], opening)
        return joined([Rewrite(signatures.edits(shared, function)), first, body])

    def _module_class(self, function: ast.FunctionDef, docstring: list[ast.stmt], body: Lines) -> Lines:
        shared = self.shared
        if any(ast.unparse(decorator) != "staticmethod" for decorator in function.decorator_list):
            raise Obstacle.FUNCTION_SIGNATURE.at(
                shared.at(function), "a function that has to become a class has a decorator"
            )
        has_owner = signatures.receiver_of(shared, function) is not None
        parameters = ["self", *["owner"] * has_owner, *signatures.new_parameters(shared, function)]
        start = ["super().__init__()", *["self.owner = owner"] * has_owner]
        members = [[block(docstring)]] if docstring else []
        members.append(clause(signatures.header(shared, function, "__init__", parameters), [*start, *body]))
        if function in self.calls:
            parameters = ["self", *signatures.call_parameters(shared, function)]
            members.append(
                clause(signatures.header(shared, function, "__call__", parameters), self.calls[function])
            )
        members += self.placed.get((function.args, False), ())
        lines = [line for member in members for line in ("", *member)]
        return clause(f"class {function.name}({TF}.Module)", lines[1:])


def names_read_by(edit: Edit) -> set[str]:
    return {name for tree in _new_code(edit) for name in names_in(tree)}


def names_called_by(edit: Edit) -> set[str]:
    calls = (node for tree in _new_code(edit) for node in ast.walk(tree) if isinstance(node, ast.Call))
    return {call.func.id for call in calls if isinstance(call.func, ast.Name)}


def _new_code(edit: Edit) -> list[ast.Module]:
    """Without the old code that it copies, and without new parameters."""
    return [ast.parse(one.code) for one in edit.with_inner_edits() if not isinstance(one, Append)]


def _is_preamble(statement: ast.stmt) -> bool:
    targets = statement.targets if isinstance(statement, ast.Assign) else []
    is_setting = any(
        getattr(part, "attr", "") == "environ" for target in targets for part in ast.walk(target)
    )
    is_docstring = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return is_setting or is_docstring or isinstance(statement, ast.Import | ast.ImportFrom)
