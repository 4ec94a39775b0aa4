"""Start a flow: the dataset takes the place of the expression that gave one element."""

from __future__ import annotations

import ast
from functools import partial

from tf1migrate.analysis.scopes import parent
from tf1migrate.codemods.data.streams.chains import Namer
from tf1migrate.codemods.data.streams.flows import Flow, Input, Opening
from tf1migrate.codemods.data.streams.module_edits import ModuleEdits
from tf1migrate.codemods.data.streams.structures import Structure
from tf1migrate.codemods.data.streams.variables import Variables, following

_UNSURE = "takes elements whose structure is not known"


class Opener:
    def __init__(self, edits: ModuleEdits, variables: Variables) -> None:
        self.edits = edits
        self.variables = variables
        self.spare_name: str | None = None  # what the branch before this one called its dataset

    def in_place(self, opening: Opening, statement: ast.stmt) -> Flow | None:
        """`a, b = opening` becomes `dataset = ...`, and `a, b` the parameters of the map function."""
        if not isinstance(statement, ast.Assign) or statement.value is not opening.expression:
            return None
        target = opening.target or statement.targets[0]
        names = [getattr(item, "id", "") for item in getattr(target, "elts", [target])]
        is_unpacked = not isinstance(target, ast.Name)
        if len(statement.targets) > 1 or not all(names) or len(set(names)) < len(names):
            return None
        if opening.structure is Structure.SINGLE if is_unpacked else opening.stays_a_list:
            return None
        if opening.structure is Structure.UNSURE and not is_unpacked and self._is_worked_on(names[0]):
            raise self.edits.blocked(statement, _UNSURE)
        variable, code = self._variable(opening, statement, names[0])
        if code:
            self.edits.replace(statement, code)
        else:
            self.edits.remove(statement)
        parameters = (f"*{names[0]}",) if opening.structure.is_spread and not is_unpacked else tuple(names)
        parameters = (opening.name,) if opening.name else parameters
        given = Input(
            variable,
            parameters,
            is_unpacked or opening.structure.is_spread,
            is_own=bool(code),
            is_packed=opening.is_packed,
        )
        return Flow([given], set(names), statement, opening.noun)

    def inside(self, opening: Opening, statement: ast.stmt) -> Flow:
        """The dataset is made before the statement, which gets a parameter in the opening's place."""
        edits, is_spread = self.edits, opening.structure.is_spread
        if opening.structure is Structure.UNSURE:
            raise edits.blocked(statement, _UNSURE)
        variable, code = self._variable(opening, statement, opening.noun)
        if code:
            edits.put_before(statement, code, above_comments=True)
        name = edits.new_name(statement, opening.noun)
        edits.replace(opening.expression, f"list({name})" if opening.stays_a_list else name)
        if opening.target and isinstance(statement, ast.Assign):
            edits.replace(statement.targets[0], edits.code(opening.target))
        given = Input(
            variable, ("*" * is_spread + name,), is_spread, is_own=bool(code), is_packed=opening.is_packed
        )
        return Flow([given], set(), opening.expression, opening.noun)

    def at_each_pass(self, loop: ast.For) -> Flow:
        """`for a, b in examples` becomes `for dataset in examples`."""
        names = tuple(item.id for item in getattr(loop.target, "elts", ()))
        variable = self.new_variable(loop, "thread")
        self.edits.replace(loop.target, variable)
        return Flow([Input(variable, names, is_spread=True)], set(names), loop)

    def new_variable(self, statement: ast.stmt, hint: str = "input") -> str:
        name, self.spare_name = self.spare_name, None
        is_users = self.variables.scope.owner("dataset") is not None
        wishes = ["examples"] * is_users + [f"{hint.strip('_') or 'input'}_dataset"]
        return name or self.edits.new_name(statement, "dataset", *wishes)

    def namer(self, flow: Flow, statement: ast.stmt) -> Namer:
        """Gives a variable for the flow's next dataset."""
        own = [given.dataset for given in flow.inputs if given.is_own]
        return partial(str, own[0]) if own else partial(self.new_variable, statement)

    def _variable(self, opening: Opening, statement: ast.stmt, hint: str) -> tuple[str, str]:
        """A variable for the dataset, and the code that assigns it, if it needs any."""
        chain, changed = opening.dataset, self.variables.written(statement, *following(statement))
        if chain.is_variable(self.edits) and chain.code not in changed:
            return chain.code, ""
        name = self.new_variable(statement, hint)
        return name, chain.assigned_to(name, self.edits)

    def _is_worked_on(self, name: str) -> bool:
        return not all(isinstance(parent(use), ast.Return) for use in self.variables.uses(name))
