"""Put the slices of all the units that a run touches together into the body of one function."""

from __future__ import annotations

import ast
from collections.abc import Callable
from dataclasses import dataclass, field

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.values import Frame, Node, ValueKind, literal, upstream
from tf1migrate.codemods.sessions import templates
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.sessions.plan import signatures
from tf1migrate.codemods.sessions.plan.binding_time import GRADIENTS, UPDATES
from tf1migrate.codemods.sessions.plan.function_kinds import Unit
from tf1migrate.codemods.sessions.plan.shared import Shared
from tf1migrate.codemods.sessions.steps.items import Item
from tf1migrate.codemods.sessions.steps.moving_averages import momentum_items
from tf1migrate.codemods.sessions.steps.outline import Outline
from tf1migrate.codemods.sessions.steps.requests import Request
from tf1migrate.codemods.sessions.steps.slices import SliceWriter
from tf1migrate.codemods.sessions.steps.tidying import check_order, tidied
from tf1migrate.codemods.sessions.syntax import contains, names_in, owner_of
from tf1migrate.codemods.sessions.writer import Writer
from tf1migrate.source.syntax import block_of, end_of, start_of

Result = Callable[[SliceWriter], str | None]


@dataclass(eq=False)
class Draft:
    """A function that has no name yet."""

    unit: Unit
    items: list[Item]
    inputs: dict[Node, str]  # its parameters; an unpacked element has several names
    result: str | None
    stem: str
    place: ast.stmt | None = None  # in a function or module: the statement that it is defined after
    is_before: bool = False  # or before
    takes_tape: bool = False
    tapes: int = 0  # how many gradients its own tape gives
    is_compiled: bool = False
    rebinds: bool = False
    statements: set[ast.stmt] = field(default_factory=set)
    name: str = ""
    second_stem: str = ""  # for when the first is taken
    extra_parameters: list[str] = field(default_factory=list)  # of a function that others share

    @property
    def parameters(self) -> list[str]:
        names = [
            name if (default := default_of(node)) is ... else f"{name}={default!r}"
            for node, name in self.inputs.items()
        ]
        return [signatures.TAPE] * self.takes_tape + names + self.extra_parameters


def default_of(node: Node) -> object:
    given = node.arguments.get("input") if node.op == Op.PLACEHOLDER else None
    if isinstance(given, Node) and given.op == "constant" and "shape" not in given.arguments:
        given = given.arguments.get("value")
    known = literal(given) if given else ...
    return known if isinstance(known, bool | int | float | str) else ...


def in_signature_order(inputs: dict[Node, str]) -> dict[Node, str]:
    return dict(sorted(inputs.items(), key=lambda pair: (default_of(pair[0]) is not ..., pair[0].time)))


class Assembly:
    def __init__(self, shared: Shared, request: Request, name: Callable[[Draft], str]) -> None:
        self.shared, self.request, self.name = shared, request, name
        cut = {node for node in request.fed if node.op != Op.PLACEHOLDER}
        per_run = shared.staging.per_run
        self.homes = {
            node: shared.units.of(node.step.frame)
            for node in sorted(request.needed, key=lambda node: node.time)
            if node in per_run
            and node not in cut
            and node.value_kind is not ValueKind.VARIABLE
            and node.op not in (Op.INITIALIZE, Op.RESET, Op.GROUP, Op.MERGED, Op.OP)
        }
        self.root = self._root()
        involved = dict.fromkeys([*self.homes.values(), self.root])
        self.parents = {
            unit: next((above for above in list(unit.lineage())[1:] if above in involved), self.root)
            for unit in involved
            if unit is not self.root
        }

    def _root(self) -> Unit:
        involved = list(dict.fromkeys(self.homes.values()))
        if not involved:
            first = next(iter(self.request.needed))
            is_own_reset = first.op == Op.RESET and "dataset" not in first.sources
            return self.shared.units.of((first.facts["iterator"] if is_own_reset else first).step.frame)
        if plain := [unit for unit in involved if not unit.is_class]:
            latest = {home: node.time for node, home in self.homes.items()}
            return max(plain, key=lambda unit: (unit.home.born, latest[unit]))
        common = (
            unit for unit in involved[0].lineage() if all(unit in other.lineage() for other in involved)
        )
        return next(common, involved[-1])

    def home(self, node: Node) -> Unit:
        return self.homes.get(node) or self.shared.units.of(node.step.frame)

    def own_reads(self) -> list[Node]:
        """The `get_next` nodes whose elements the caller could pass."""
        read = list(self.request.iterators.values())
        alone = (node for node, iterator in self.request.iterators.items() if read.count(iterator) == 1)
        return [node for node in alone if self.home(node) is self.root]

    def _child_for(self, node: Node, unit: Unit) -> Unit | None:
        home: Unit | None = self.home(node)
        while home and self.parents.get(home) is not unit:
            home = self.parents.get(home)
        return home

    def draft(self, result: Result, stem: str) -> Draft:
        draft = self._slice(self.root, result, stem, self.name)
        if draft.takes_tape:
            draft.takes_tape = False
            self._record(draft)
        self._unpack_elements(draft)
        check_order(draft.items, draft.inputs, next(iter(self.request.needed)))
        return draft

    def _slice(self, unit: Unit, result: Result, stem: str, name: Callable[[Draft], str]) -> Draft:
        writer = SliceWriter(self.shared, unit, self.request, lambda node: self.home(node) is unit)
        for node, home in self.homes.items():
            if home is unit:
                writer.want_node(node)
        text = result(writer)
        children = [child for child, above in self.parents.items() if above is unit]
        state = None
        while True:
            writer.settle()
            is_settled = state == (state := (len(writer.borrowed), len(writer.wanted), len(writer.inputs)))
            calls = [
                self._call(writer, child, name if is_settled else lambda _: "step") for child in children
            ]
            if is_settled:
                break
        loose = []
        for item, statement in calls:
            if statement:
                writer.extras[statement][item] = item
                writer.want_headers(statement)
            else:
                loose.append(item)
        for statement in list(writer.extras):
            writer.want_headers(statement)
        writer.settle()
        items = [*(momentum_items(writer) if unit is self.root else ()), *Outline(writer).items()]
        for item in loose:
            items.insert(
                next((n for n, other in enumerate(items) if other.time > item.time), len(items)), item
            )
        inputs = writer.inputs | {
            n: alias for n, alias in writer.borrowed.items() if not self._child_for(n, unit)
        }
        if unit is self.root and (lost := [node for node in inputs if node not in writer.inputs]):
            raise Obstacle.MIXED_STATEMENT.at(
                lost[0], "a statement that a run needs also uses this, which the run does not compute"
            )
        inputs = in_signature_order(inputs)
        items = tidied(items, self.request, names_in(self.shared.copies.tree(text or "")))
        for code in writer.watched:
            watch = Item(self.shared.copies, [f"{signatures.TAPE}.watch({code})"], 0, is_watch=True)
            after = max(
                (n + 1 for n, item in enumerate(items) if watch.reads.intersection(item.writes)), default=0
            )
            items.insert(after, watch)
        draft = Draft(unit, items, inputs, text, stem, takes_tape=writer.uses_tape, rebinds=writer.rebinds)
        draft.statements = {*writer.wanted, *(s for s, extras in writer.extras.items() if extras)}
        _place(draft, writer)
        return draft

    def _call(
        self, writer: SliceWriter, child: Unit, name: Callable[[Draft], str]
    ) -> tuple[Item, ast.stmt | None]:
        nodes = [node for node in self.homes if self._child_for(node, writer.unit) is child]
        outputs = sorted(
            (n for n in writer.borrowed if self._child_for(n, writer.unit) is child), key=lambda n: n.time
        )
        near = nodes[-1].step.statement

        def result(inner: SliceWriter) -> str | None:
            return ", ".join(inner.computed(node, near) for node in outputs) or None

        updates = [node for node in nodes if node.op in UPDATES]
        draft = self._slice(
            child, result, self.shared.name_of(updates[0], "train") if updates else "forward", name
        )
        draft.second_stem = "_and_".join(filter(None, (self.shared.name_of(n, "") for n in outputs[:2])))
        arguments = [writer.tape(near)] if draft.takes_tape else []
        for node in draft.inputs:
            is_feed = node in self.request.fed or default_of(node) is not ...
            is_raw = is_feed and (node.op != Op.PLACEHOLDER or self._child_for(node, writer.unit) is child)
            arguments.append(writer.parameter(node) if is_raw else writer.computed(node, near))
        writer.rebinds |= draft.rebinds
        step = next(
            (f.caller for f in nodes[-1].step.frame.callers() if f.caller and writer.is_own(f.caller.frame)),
            None,
        )
        frame = step.frame if step else writer.unit.frames[-1]
        owner = route(writer, child, frame, self.request.time)
        if owner is None:
            raise Obstacle.OUT_OF_SCOPE.at(
                nodes[-1],
                "the object or function that builds this cannot be reached from the rest of the step",
            )
        code = templates.call(owner + name(draft), arguments)
        targets = ", ".join(writer.borrowed[node] for node in outputs)
        item = Item(
            self.shared.copies, [f"{targets} = {code}" if targets else code], nodes[-1].time, [], nodes
        )
        return item, step.statement if step else None

    def _record(self, draft: Draft) -> None:
        """Put under a tape all that the gradients are taken through."""
        gradients = [node for node in self.request.needed if node.op in GRADIENTS]
        losses = [n for node in gradients for n in node.inputs if n.value_kind is ValueKind.TENSOR]
        forward = {
            n
            for n in upstream(losses, self.request.fed)
            if n.op not in (Op.PLACEHOLDER, Op.GET_NEXT, Op.COMPONENT)
        }
        if any(node.op in GRADIENTS for node in forward):
            raise Obstacle.GRADIENTS.at(gradients[-1], "gradients are taken of gradients")
        positions = [
            n
            for n, item in enumerate(draft.items)
            if item.taped or item.is_watch or forward.intersection(item.nodes)
        ]
        for item in draft.items[positions[0] : positions[-1] + 1] if positions else draft.items:
            item.is_recorded = True
        draft.tapes = len(gradients)

    def _unpack_elements(self, draft: Draft) -> None:
        """`x, y = batch` at the top of a function makes `x` and `y` its parameters."""
        for node in self.request.supplied:
            name = draft.inputs.get(node)
            users = [item for item in draft.items if name in item.reads]
            taking = users[0].assignment if len(users) == 1 else None
            is_returned = name in names_in(self.shared.copies.tree(draft.result or ""))
            if (
                taking
                and taking.value == name
                and len(users[0].writes) == len(taking.names)
                and not is_returned
            ):
                draft.inputs[node] = ", ".join(taking.names)
                draft.items.remove(users[0])
                draft.statements -= {users[0].statement}


def route(writer: Writer, unit: Unit, frame: Frame, time: int) -> str | None:
    """What goes before the name of one of a unit's functions, seen from a frame."""
    if not unit.is_class and any(around is unit.home for around in frame.enclosing()):
        return ""
    if isinstance(writer, SliceWriter) and writer.unit is unit:
        return "self."
    path = writer.find(unit, frame, time)
    if path is None and unit.frames and writer.shared.imports_from(frame.module, unit.frames[0]):
        return ""
    return path and f"{path}."


def _place(draft: Draft, writer: SliceWriter) -> None:
    """After the last statement that it takes over, in the innermost block that the run is in too."""
    if draft.unit.is_class:
        return
    site, home = writer.site, draft.unit.frames[0].node
    inputs = [node.step.statement for node in draft.inputs if node.step.frame is draft.unit.home]
    own = [s for s in (*draft.statements, *inputs) if not (site and contains(s, site))]
    last = max(own, key=lambda statement: (end_of(statement)[0], start_of(statement)[1]), default=site)
    if last is None:
        raise Obstacle.OUT_OF_SCOPE.at(
            next(iter(writer.request.needed)), "there is no place to define this step"
        )
    draft.is_before = last is site or site is not None and site.lineno < last.lineno
    last = site if site and draft.is_before else last
    while (owner := owner_of(last)) is not home:
        is_shared = site and any(contains(sibling, site) for sibling in block_of(last))
        if is_shared:
            break
        assert isinstance(owner, ast.stmt)
        last = owner
    draft.place = last
