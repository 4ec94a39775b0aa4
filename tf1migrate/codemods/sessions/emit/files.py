"""Edit a module: its imports, its functions, and the new definitions."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tf1migrate.analysis.module import Module
from tf1migrate.codemods.sessions.emit.blocks import BlockWriter, Rewrite, joined, spaced
from tf1migrate.codemods.sessions.emit.expressions import ResidueWriter
from tf1migrate.codemods.sessions.emit.loops import as_for_loop
from tf1migrate.codemods.sessions.emit.signatures import parameter_edits
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.sessions.plan.function_kinds import FunctionKind, Unit
from tf1migrate.codemods.sessions.plan.kept import self_in
from tf1migrate.codemods.sessions.plan.signatures import parameters_of
from tf1migrate.codemods.sessions.refusals import Gathering
from tf1migrate.codemods.sessions.steps.function_table import definition_of
from tf1migrate.codemods.sessions.syntax import blocks_of, names_in
from tf1migrate.core.edits import Append, Edit, Insert, InsertAfter, Remove


class ModuleWriter(BlockWriter):
    def __init__(self, writer: ResidueWriter, module: Module, obstacles: Gathering) -> None:
        super().__init__(writer, module, obstacles)
        for function in self.plan.runs.functions:
            if self.program.module_of(function.unit.definition) is module:
                place = function.place or _last_method(function.unit)
                self.placed[place, function.is_before].append(definition_of(function))

    def edits(self) -> list[Edit]:
        body = self.module.tree.body
        edits = self.block(body).edits
        if added := spaced(self.program.definitions[self.module].values(), 2):
            count = next((n for n, statement in enumerate(body) if not _is_preamble(statement)), len(body))
            edits.insert(
                0, self.copies.edit(InsertAfter if count else Insert, body[max(count - 1, 0)], added)
            )
        return [*edits, *self._step_imports(edits)]

    def _step_imports(self, edits: list[Edit]) -> Iterator[Edit]:
        """`from model import x, loss` now imports the steps in place of the graph values."""
        program = self.program
        for source in {f.node: f for f in program.trace.frames if f.outer is None}.values():
            gone = {binding.name for binding in source.history if program.placement.is_dropped(binding)}
            statements = program.imports_from(self.module, source) if gone else []
            read = {name for edit in edits if statements for name in names_read_by(edit)}
            used = [
                d.name
                for d in self.plan.runs.functions
                if d.unit.definition is source.node and d.name in read
            ]
            for statement in statements:
                lost = [alias for alias in statement.names if alias.name in gone]
                self._check_import(statement, lost, used)
                if statement.names[0].name != "*" and (lost or used):
                    kept = {alias.name for alias in lost if alias.name in used and not alias.asname}
                    yield from (Remove(alias) for alias in lost if alias.asname or alias.name not in kept)
                    yield from (Append(statement, name) for name in used if name not in kept)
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
                    self.program.at(statement), "the name of a step that this has to import is taken"
                )
        if statement.names == lost and not used:
            raise Obstacle.SHARED_CODE.at(
                self.program.at(statement), "this import of tensors cannot be rewritten"
            )

    def drained(self, statement: ast.stmt) -> Rewrite:
        return as_for_loop(self, self.iterators.drains[statement])

    def function(self, function: ast.FunctionDef) -> Rewrite:
        program, writer = self.program, self.writer
        if function not in program.units.contexts:
            return Rewrite()
        is_pure = program.units.kinds.get(function) is FunctionKind.PURE
        is_member = program.units.kinds.get(function) is FunctionKind.MEMBER
        start = ast.get_docstring(function, clean=False) is not None
        outside, writer.is_pure = writer.is_pure, is_pure or writer.is_pure and not is_member
        body = self.block(function.body[start:])
        writer.is_pure = outside
        parameters = parameters_of(program.units, function)
        opening = list(self.iterators.declarations.get(function, ())) + [
            f"{self_in(function)}.{new} = {name}"
            for (owner, name), new in program.kept.fields.items()
            if owner is function and name in parameters
        ]
        first = self.inserted(Insert, function.body[min(start, len(function.body) - 1)], opening)
        return joined([Rewrite(parameter_edits(program, function)), first, body])


def _last_method(unit: Unit) -> ast.stmt:
    """A new method comes after the last one that built the graph."""
    members = [frame.node for frame in unit.frames]
    [body] = blocks_of(unit.definition)
    return next((statement for statement in reversed(body) if statement in members), body[-1])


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
