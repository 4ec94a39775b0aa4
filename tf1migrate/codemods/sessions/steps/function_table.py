"""Name the new functions, let them share what they have in common, and write them out."""

from __future__ import annotations

import builtins
from collections import defaultdict
from dataclasses import replace
from itertools import groupby

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.values import Instance, Node, Seq, literal, upstream
from tf1migrate.codemods.sessions.plan import signatures
from tf1migrate.codemods.sessions.plan.binding_time import GRADIENTS, UPDATES
from tf1migrate.codemods.sessions.plan.shared import Shared
from tf1migrate.codemods.sessions.steps.items import Item
from tf1migrate.codemods.sessions.steps.step_functions import Draft
from tf1migrate.codemods.sessions.syntax import names_in
from tf1migrate.codemods.sessions.templates import Copies, Lines, call, clause, commented, indented
from tf1migrate.core.imports import TF
from tf1migrate.source.syntax import block_of

_WORTH_SHARING = 2  # lines


class Library:
    def __init__(self, shared: Shared) -> None:
        self.shared = shared
        self.functions: list[Draft] = []
        self._folded: dict[tuple[object, ...], Draft] = {}
        self._by_code: dict[tuple[object, ...], Draft] = {}
        self.reserved: set[str] = set()  # names that code written in place still binds

    def add(self, draft: Draft) -> str:
        """The name of the function, which is an earlier one's if they are the same."""
        items, result = folded(draft) if draft.result else (draft.items, None)
        result = result and self.shared.copies.plain(result)
        body = (draft.unit.definition, draft.place, draft.is_compiled, *draft.parameters)
        whole = (*body, *(item.code for item in draft.items))
        twin = self._folded.get((*body, result, *(item.code for item in items)))
        if twin is None and draft.result is None:
            twin = self._by_code.get(whole)  # whatever it returns is ignored
        if twin is None:
            twin = self._folded[(*body, result, *(item.code for item in items))] = draft
            self._by_code.setdefault(whole, draft)
            self.functions.append(draft)
            draft.name = self._name(draft)
        draft.name = twin.name
        return twin.name

    def _name(self, draft: Draft) -> str:
        unit, stem = draft.unit, draft.stem
        homes = [unit.home] if isinstance(unit.home, Instance) or not unit.is_class else []
        bindings = [binding for home in homes for binding in self.shared.history(home, stem)]
        is_vacated = bool(bindings) and all(self.shared.staging.computed_in(b.value) for b in bindings)
        index = unit.frames[0].module.index
        if isinstance(unit.home, Instance):
            is_vacated = (
                is_vacated
                or stem not in index.attributes
                and not any(stem in c.body.slots for c in unit.home.of.lineage())
            )
        taken = {other.name for other in self.functions if other.unit.definition is unit.definition}
        taken |= {
            name
            for (function, _), name in self.shared.promoted.items()
            if any(f.node is function for f in unit.frames)
        }
        taken |= {hoist.name for hoist in self.shared.hoists.values()} | (
            set() if unit.is_class else self.reserved
        )

        def is_free(name: str) -> bool:
            is_used = (
                name in index.attributes
                if isinstance(unit.home, Instance)
                else not unit.is_class and index.is_taken(name)
            )
            is_used = is_used or not unit.is_class and hasattr(builtins, name)
            return name not in taken and (name == stem and is_vacated or not is_used)

        verb = "compute" if draft.result and not draft.tapes else "run"
        names = (stem, f"{verb}_{draft.second_stem or stem}", *(f"{stem}_{n}" for n in range(2, 999)))
        return next(filter(is_free, names))

    def share(self) -> None:
        """Statements that several functions hold in a row become a function of their own."""
        groups: dict[object, list[Draft]] = defaultdict(list)
        for draft in self.functions:
            groups[draft.unit.definition, draft.place and id(block_of(draft.place))].append(draft)
        for drafts in groups.values():
            while found := _common_stretch(drafts):
                drafts += self._extract(*found)

    def _extract(self, stretch: list[Item], users: list[Draft]) -> list[Draft]:
        codes = [item.code for item in stretch]
        written = list(dict.fromkeys(name for item in stretch for name in item.writes))
        starts = {user: [item.code for item in user.items].index(codes[0]) for user in users}
        outputs = [
            n
            for n in written
            if any(n in _read_after(self.shared.copies, user, starts[user] + len(codes)) for user in users)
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
                tapes=0,
                takes_tape=False,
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
                item = Item(self.shared.copies, [f"{result} = {code}" if result else code], old[0].time)
                item.is_recorded, item.is_shared = any(one.is_recorded for one in old), True
                user.items[starts[user] : starts[user] + len(codes)] = [item]
                if user.place and common.place and user.place.lineno < common.place.lineno:
                    common.place, common.is_before = user.place, user.is_before
        return made

    def lines(self, draft: Draft) -> Lines:
        head = call(f"def {draft.name}", ["self"] * draft.unit.is_class + draft.parameters)
        options = "(reduce_retracing=True)" if any(map(_varies_in_shape, draft.inputs)) else ""
        return [*[f"@{TF}.function{options}"] * draft.is_compiled, *clause(head, _body_of(draft))]


def _body_of(draft: Draft) -> Lines:
    items, result = folded(draft)
    lines: Lines = []
    recorded = [item for item in items if item.is_recorded]
    for item in items:
        if not item.is_recorded:
            lines += item.all_lines
            continue
        if item is recorded[0]:
            lines.append(
                f"with {TF}.GradientTape({'persistent=True' * (draft.tapes > 1)}) as {signatures.TAPE}:"
            )
        if item is recorded[-1] and item.taped:
            lines += [*indented(commented(item.statement, item.taped)), *item.lines]
        else:
            lines += indented(item.all_lines)
    last = draft.items[-1].statement if len(items) < len(draft.items) else None
    return lines + commented(last, [f"return {result}"] if result else [])


def folded(draft: Draft) -> tuple[list[Item], str | None]:
    """`y = f(x)` followed by `return y` is `return f(x)`; a result that nothing reads needs no name."""
    last = draft.items[-1] if draft.items else None
    if last is None or last.is_recorded or not last.assignment:
        return draft.items, draft.result
    target, value = last.assignment
    if draft.result is None:
        return [*draft.items[:-1], replace(last, lines=[value])], None
    return (draft.items[:-1], value) if target == draft.result else (draft.items, draft.result)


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
    return not (
        is_training or item.is_shared or item.taped or signatures.TAPE in item.reads or item.rebinds_outer
    )


def _stem_for(outputs: list[str]) -> str:
    """Named for its last result; for both of a pair such as `a, b`, where one says too little."""
    named = outputs if len(outputs) == 2 and len(outputs[-1]) <= 2 else outputs[-1:]
    return f"compute_{'_and_'.join(named) or 'step'}"


def _common_stretch(drafts: list[Draft]) -> tuple[list[Item], list[Draft]] | None:
    holders: dict[str, list[Draft]] = defaultdict(list)
    for draft in drafts:
        codes = [item.code for item in draft.items]
        for item in filter(_is_shareable, draft.items):
            holders[item.code] += [draft] * (codes.count(item.code) == 1)
    for draft in drafts:
        for users, run in groupby(
            draft.items, lambda item: holders.get(item.code, []) if _is_shareable(item) else []
        ):
            stretch = list(run)
            while len(users) > 1 and any(map(_does_work, stretch)) and draft in users:
                length = next(
                    n for n in range(len(stretch), 0, -1) if all(_holds(user, stretch[:n]) for user in users)
                )
                part, stretch = stretch[:length], stretch[length:]
                if any(map(_does_work, part)) and sum(len(item.lines) for item in part) >= _WORTH_SHARING:
                    return part, users
    return None


def _does_work(item: Item) -> bool:
    return any(node.op != Op.PLACEHOLDER for node in item.nodes)


def _holds(draft: Draft, stretch: list[Item]) -> bool:
    codes = [item.code for item in draft.items]
    start = codes.index(stretch[0].code)
    return codes[start : start + len(stretch)] == [item.code for item in stretch]


def _free_names(items: list[Item]) -> set[str]:
    free: set[str] = set()
    bound: set[str] = set()
    for item in items:
        free |= (item.reads | (set(item.writes) if item.is_compound else set())) - bound
        bound.update(() if item.is_compound else item.writes)
    return free


def _read_after(copies: Copies, draft: Draft, start: int) -> set[str]:
    return names_in(copies.tree(draft.result or "")).union(*(item.reads for item in draft.items[start:]))
