"""Name the new functions, let them share what they have in common, and lay out their bodies."""

from __future__ import annotations

import builtins
from collections import defaultdict
from dataclasses import replace
from itertools import chain, count, groupby

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.values import Instance, Node, Seq, literal, upstream
from tf1migrate.codemods.sessions.plan.binding_time import GRADIENTS, UPDATES
from tf1migrate.codemods.sessions.plan.program import TracedProgram
from tf1migrate.codemods.sessions.steps.items import TAPE, Item
from tf1migrate.codemods.sessions.steps.step_functions import StepFunction
from tf1migrate.codemods.sessions.syntax import names_in
from tf1migrate.codemods.sessions.templates import Copies, Lines, call, clause, commented, indented
from tf1migrate.core.imports import TF
from tf1migrate.source.syntax import block_of

_WORTH_SHARING = 2  # lines


class FunctionTable:
    def __init__(self, program: TracedProgram, reserved: set[str]) -> None:
        """`reserved` holds the names that code written in place still binds."""
        self.program, self.reserved = program, reserved
        self.functions: list[StepFunction] = []
        self._folded: dict[tuple[object, ...], StepFunction] = {}
        self._by_code: dict[tuple[object, ...], StepFunction] = {}

    def add(self, function: StepFunction) -> None:
        """Give it a name, which is an earlier one's if they are the same."""
        items, result = folded(function) if function.result else (function.items, None)
        result = result and self.program.copies.plain(result)
        body = (function.unit.definition, function.place, function.is_compiled, *function.parameters)
        whole = (*body, *(item.code for item in function.items))
        twin = self._folded.get((*body, result, *(item.code for item in items)))
        if twin is None and function.result is None:
            twin = self._by_code.get(whole)  # whatever it returns is ignored
        if twin is None:
            twin = self._folded[(*body, result, *(item.code for item in items))] = function
            self._by_code.setdefault(whole, function)
            self.functions.append(function)
            function.name = self._name(function)
        function.name = twin.name

    def _name(self, function: StepFunction) -> str:
        unit, stem = function.unit, function.stem
        bindings = self.program.history(unit.home, stem)
        is_vacated = bool(bindings) and all(self.program.staging.computed_in(b.value) for b in bindings)
        index, kept = unit.frames[0].module.index, self.program.kept
        taken = {other.name for other in self.functions if other.unit.definition is unit.definition}
        taken.update(hoist.name for hoist in kept.hoists.values())
        if isinstance(unit.home, Instance):
            methods = {frame.node for frame in unit.frames}
            taken.update(name for (method, _), name in kept.fields.items() if method in methods)
            taken.update(name for cls in unit.home.of.lineage() for name in cls.body.slots)
        else:
            taken |= self.reserved

        def is_free(name: str) -> bool:
            is_used = (
                name in index.attributes if unit.is_class else index.is_taken(name) or hasattr(builtins, name)
            )
            return name not in taken and (name == stem and is_vacated or not is_used)

        verb = "compute" if function.result and not function.gradients else "run"
        names = chain([stem, f"{verb}_{stem}"], (f"{stem}_{n}" for n in count(2)))
        return next(filter(is_free, names))

    def share(self) -> None:
        """Statements that several functions hold in a row become a function of their own."""
        groups: dict[object, list[StepFunction]] = defaultdict(list)
        for function in self.functions:
            groups[function.unit.definition, function.place and id(block_of(function.place))].append(function)
        for functions in groups.values():
            while found := _common_stretch(functions):
                functions += self._extract(*found)

    def _extract(self, stretch: list[Item], users: list[StepFunction]) -> list[StepFunction]:
        codes = [item.code for item in stretch]
        written = list(dict.fromkeys(name for item in stretch for name in item.writes))
        starts = {user: [item.code for item in user.items].index(codes[0]) for user in users}
        outputs = [
            n
            for n in written
            if any(n in _read_after(self.program.copies, user, starts[user] + len(codes)) for user in users)
        ]
        first = users[0]
        known = [n for names in first.inputs.values() for n in names.split(", ")]
        known += [name for item in first.items[: starts[first]] for name in item.writes]
        parameters = [name for name in dict.fromkeys(known) if name in _free_names(stretch)]
        result = ", ".join(outputs) or None
        shadowed = {name for user in users for item in user.items for name in item.writes}
        whole = (u for u in users if len(u.items) == len(codes) and u.result == result and not u.is_compiled)
        fitting = (u for u in whole if u.unit.is_class or u.name not in shadowed)
        common = next((u for u in fitting if [p.partition("=")[0] for p in u.parameters] == parameters), None)
        made = []
        if common is None:
            earliest = min(users, key=lambda user: user.place.lineno if user.place else 0)
            is_first = bool(parameters) and all(f.name != "forward" for f in self.functions)
            items = [replace(item, is_recorded=False) for item in stretch]
            common = replace(
                earliest,
                items=items,
                inputs={},
                result=result,
                stem="forward" if is_first else _stem_for(outputs),
                gradients=0,
                is_compiled=False,
                name="",
            )
            common.extra_parameters = parameters
            common.name = self._name(common)
            self.functions.insert(0, common)
            made.append(common)
        callee = f"self.{common.name}" if common.unit.is_class else common.name
        code = call(callee, parameters)
        for user in users:
            if user is not common:
                old = user.items[starts[user] : starts[user] + len(codes)]
                item = Item(self.program.copies, [f"{result} = {code}" if result else code], old[0].time)
                item.is_recorded, item.is_shared = any(one.is_recorded for one in old), True
                user.items[starts[user] : starts[user] + len(codes)] = [item]
                if user.place and common.place and user.place.lineno < common.place.lineno:
                    common.place, common.is_before = user.place, user.is_before
        return made


def definition_of(function: StepFunction) -> Lines:
    head = call(f"def {function.name}", ["self"] * function.unit.is_class + function.parameters)
    options = "(reduce_retracing=True)" if any(map(_varies_in_shape, function.inputs)) else ""
    return [*[f"@{TF}.function{options}"] * function.is_compiled, *clause(head, _body_of(function))]


def _body_of(function: StepFunction) -> Lines:
    items, result = folded(function)
    lines: Lines = []
    recorded = [item for item in items if item.is_recorded]
    for item in items:
        if not item.is_recorded:
            lines += item.all_lines
            continue
        if item is recorded[0]:
            lines.append(f"with {TF}.GradientTape({'persistent=True' * (function.gradients > 1)}) as {TAPE}:")
        if item is recorded[-1] and item.taped:
            lines += [*indented(commented(item.statement, item.taped)), *item.lines]
        else:
            lines += indented(item.all_lines)
    last = function.items[-1].statement if len(items) < len(function.items) else None
    return lines + commented(last, [f"return {result}"] if result else [])


def folded(function: StepFunction) -> tuple[list[Item], str | None]:
    """`y = f(x)` followed by `return y` is `return f(x)`; a result that nothing reads needs no name."""
    last = function.items[-1] if function.items else None
    if last is None or last.is_recorded or not last.assignment:
        return function.items, function.result
    target, value = last.assignment
    if function.result is None:
        return [*function.items[:-1], replace(last, lines=[value])], None
    return (function.items[:-1], value) if target == function.result else (function.items, function.result)


def _varies_in_shape(node: Node) -> bool:
    """Whether more than the size of the batch may change, so that each step would be traced anew."""
    if node.op == Op.GET_NEXT:
        return any(
            "padded" in other.op or "bucket" in other.op
            for other in upstream([node.facts["iterator"].facts["dataset"]])
        )
    shape = node.arguments.get("shape")
    return isinstance(shape, Seq) and any(literal(size) is None for size in shape.items[1:])


def _is_shareable(item: Item) -> bool:
    is_training = any(node.op in (*GRADIENTS, *UPDATES) for node in item.nodes)
    return not (is_training or item.is_shared or item.taped or TAPE in item.reads)


def _stem_for(outputs: list[str]) -> str:
    """Named for its last result; for both of a pair such as `a, b`, where one says too little."""
    named = outputs if len(outputs) == 2 and len(outputs[-1]) <= 2 else outputs[-1:]
    return f"compute_{'_and_'.join(named) or 'step'}"


def _common_stretch(functions: list[StepFunction]) -> tuple[list[Item], list[StepFunction]] | None:
    holders: dict[str, list[StepFunction]] = defaultdict(list)
    for function in functions:
        codes = [item.code for item in function.items]
        for item in filter(_is_shareable, function.items):
            holders[item.code] += [function] * (codes.count(item.code) == 1)
    for function in functions:
        for users, run in groupby(
            function.items, lambda item: holders.get(item.code, []) if _is_shareable(item) else []
        ):
            stretch = list(run)
            while len(users) > 1 and any(map(_does_work, stretch)) and function in users:
                length = next(
                    n for n in range(len(stretch), 0, -1) if all(_holds(user, stretch[:n]) for user in users)
                )
                part, stretch = stretch[:length], stretch[length:]
                if any(map(_does_work, part)) and sum(len(item.lines) for item in part) >= _WORTH_SHARING:
                    return part, users
    return None


def _does_work(item: Item) -> bool:
    return any(node.op != Op.PLACEHOLDER for node in item.nodes)


def _holds(function: StepFunction, stretch: list[Item]) -> bool:
    codes = [item.code for item in function.items]
    start = codes.index(stretch[0].code)
    return codes[start : start + len(stretch)] == [item.code for item in stretch]


def _free_names(items: list[Item]) -> set[str]:
    free: set[str] = set()
    bound: set[str] = set()
    for item in items:
        free |= (item.reads | (set(item.writes) if item.is_compound else set())) - bound
        bound.update(() if item.is_compound else item.writes)
    return free


def _read_after(copies: Copies, function: StepFunction, start: int) -> set[str]:
    return names_in(copies.tree(function.result or "")).union(
        *(item.reads for item in function.items[start:])
    )
