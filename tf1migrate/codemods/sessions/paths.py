"""Find an expression that reaches a lasting value, such as a variable, from some other place."""

from __future__ import annotations

import ast
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from tf1migrate.analysis.interpreter.values import (
    Binding,
    Frame,
    Imported,
    Instance,
    Map,
    Namespace,
    Node,
    Seq,
    Value,
    ValueKind,
    literal,
)
from tf1migrate.codemods.sessions.plan.function_kinds import Unit
from tf1migrate.codemods.sessions.plan.program import TracedProgram
from tf1migrate.codemods.sessions.templates import string

Text = Callable[[], str]  # asked for only along the path that is chosen, since it may put a local on `self`
_DEPTH = 6


@dataclass(frozen=True)
class Paths:
    program: TracedProgram
    local: Callable[[Frame, str], str]  # spells a variable of the viewer's frame, or of one that it sees
    adds_fields: bool  # a path may go through a method's local that is not yet kept on `self`

    def to(self, target: Value, viewer: Frame, time: int, others: Sequence[Frame] = ()) -> str | None:
        """`others` are more frames whose variables the viewer can spell."""
        pending: deque[tuple[Value, Text, int]] = deque()
        hidden: set[str] = set()
        for frame in (f for f in viewer.enclosing() if not isinstance(f.node, ast.ClassDef)):
            visible = ((name, value) for name, value in self._slots(frame, time) if name not in hidden)
            pending += ((value, partial(self.local, frame, name), 0) for name, value in visible)
            hidden.update(frame.module.index.scopes[frame.node].bindings)
        for frame in others:
            pending += ((value, partial(self.local, frame, n), 0) for n, value in self._slots(frame, time))
        seen: set[Value] = set()
        while pending:
            value, text, depth = pending.popleft()
            if value is target or isinstance(target, Unit) and value is target.home:
                return text()
            if value not in seen and depth < _DEPTH:
                seen.add(value)
                for inner, suffix in self._inside(value, time):
                    pending.append((inner, partial(_chained, text, suffix), depth + 1))
        return None

    def prefix(self, unit: Unit, viewer: Frame, time: int) -> str | None:
        """What goes before the name of one of a unit's functions."""
        if any(frame is unit.home for frame in viewer.enclosing()):
            return ""
        if path := self.to(unit, viewer, time):
            return f"{path}."
        return "" if unit.frames and self.program.imports_from(viewer.module, unit.frames[0]) else None

    def _slots(self, space: Namespace, time: int) -> Iterator[tuple[str, Value]]:
        """What the code that stays has bound by that time, and does not bind to anything else later."""
        placement = self.program.placement
        for binding in _steady_bindings(space, time):
            value = binding.value
            is_iterator = isinstance(value, Node) and value.value_kind is ValueKind.ITERATOR
            is_made_here = isinstance(value, Node) and value.step in binding.steps
            is_of_one_pass = any(placement.is_in_split_loop(step.statement) for step in binding.steps)
            if (is_iterator and is_made_here or not placement.is_dropped(binding)) and not is_of_one_pass:
                yield binding.name, value
        for hoist in self.program.kept.hoists.values():
            held = [value for frame, value in hoist.holds if frame is space]
            if held and not placement.is_in_split_loop(hoist.statement):
                made = [value for value in held if getattr(value, "time", 0) <= time]
                yield hoist.name, (made or held)[-1]

    def _inside(self, value: Value, time: int) -> Iterator[tuple[Value, Text]]:
        if isinstance(value, Instance):
            yield from ((inner, _fixed(f".{name}")) for name, inner in self._slots(value, time))
            yield from self._fields(value, time)
        elif isinstance(value, Imported) and value.name is None:
            for frame in self.program.trace.frames:
                if frame.module.path == value.path and frame.outer is None:
                    yield self.program.units.of(frame), _fixed("")
                    yield from ((inner, _fixed(f".{name}")) for name, inner in self._slots(frame, time))
        elif isinstance(value, Node) and value.value_kind is ValueKind.LAYER:
            own = (v for v in value.facts["variables"] if v.facts["owner"] is value)
            yield from ((variable, _fixed(f".{variable.facts['part']}")) for variable in own)
        elif isinstance(value, Seq | Map):
            yield from ((inner, _fixed(suffix)) for inner, suffix in _positions(value))

    def _fields(self, instance: Instance, time: int) -> Iterator[tuple[Value, Text]]:
        """The locals of the methods that built on an object."""
        kept = self.program.kept
        for frame in self.program.units.of_home(instance).frames:
            for name, value in self._slots(frame, time):
                if value is not instance and (self.adds_fields or (frame.node, name) in kept.fields):
                    yield value, partial(_chained, _fixed("."), partial(kept.field, frame.node, name))


def _fixed(text: str) -> Text:
    return lambda: text


def _chained(first: Text, second: Text) -> str:
    return first() + second()


def _steady_bindings(space: Namespace, time: int) -> list[Binding]:
    latest: dict[str, Binding] = {}
    unsteady: set[str] = set()
    for binding in space.history:
        if binding.time <= time and binding.name != "*":
            latest[binding.name] = binding
        elif (old := latest.get(binding.name)) and binding.value is not old.value:
            is_elsewhere = {step.statement for step in binding.steps} - {step.statement for step in old.steps}
            unsteady |= {binding.name} if is_elsewhere else set()
    return [binding for name, binding in latest.items() if name not in unsteady]


def _positions(value: Seq | Map) -> Iterator[tuple[Value, str]]:
    """Each member whose place is certain, with the code that picks it out."""
    if isinstance(value, Seq) and value.exact:
        for n, item in enumerate(value.items):
            yield item, f".{value.fields[n]}" if value.fields else f"[{n}]"
    elif isinstance(value, Map):
        for entry in value.entries.values():
            if entry.certain and (key := literal(entry.key)) is not ...:
                yield entry.value, f"[{string(key) if isinstance(key, str) else repr(key)}]"


def path_within(whole: Value, part: Value, depth: int = 0) -> str | None:
    if whole is part:
        return ""
    if isinstance(whole, Seq | Map) and depth < _DEPTH:
        for inner, suffix in _positions(whole):
            if (rest := path_within(inner, part, depth + 1)) is not None:
                return suffix + rest
    return None
