"""Find an expression that reaches a lasting value, such as a variable, from some other place."""

from __future__ import annotations

import ast
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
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
from tf1migrate.codemods.sessions.plan.function_kinds import Form, Unit
from tf1migrate.codemods.sessions.plan.shared import Shared
from tf1migrate.codemods.sessions.syntax import contains
from tf1migrate.codemods.sessions.templates import string

Text = Callable[[], str]  # asked for only along the path that is chosen, since it may put a local on `self`
Local = Callable[[Frame, str], str]
_DEPTH = 6


def path_to(
    shared: Shared, target: Value, viewer: Frame, local: Local, time: int, others: tuple[Frame, ...] = ()
) -> str | None:
    """`local` spells a variable of the viewer's frame, of a frame around it, or of one of `others`."""
    pending: deque[tuple[Value, Text, int]] = deque()
    hidden: set[str] = set()
    frame: Frame | None = viewer
    while frame:
        if not isinstance(frame.node, ast.ClassDef):
            for name, value in _slots(shared, frame, time):
                if name not in hidden:
                    pending.append((value, partial(local, frame, name), 0))
            hidden.update(frame.module.index.scopes[frame.node].bindings)
        frame = frame.outer
    for other in others:
        for name, value in _slots(shared, other, time):
            pending.append((value, partial(local, other, name), 0))
    seen: set[Value] = set()
    while pending:
        value, text, depth = pending.popleft()
        if value is target or isinstance(target, Unit) and value is target.home:
            return text()
        if value not in seen and depth < _DEPTH:
            seen.add(value)
            for inner, suffix in _inside(shared, value, time):
                pending.append((inner, partial(_chained, text, suffix), depth + 1))
    return None


def _chained(first: Text, second: Text) -> str:
    return first() + second()


def _slots(shared: Shared, space: Namespace, time: int) -> Iterator[tuple[str, Value]]:
    """What the code that stays has bound by that time, and does not bind to anything else later."""
    latest: dict[str, Binding] = {}
    unsteady: set[str] = set()
    for binding in space.history:
        if binding.time <= time and binding.name != "*":
            latest[binding.name] = binding
        elif (old := latest.get(binding.name)) and binding.value is not old.value:
            is_elsewhere = {step.statement for step in binding.steps} - {step.statement for step in old.steps}
            unsteady |= {binding.name} if is_elsewhere else set()
    for name, binding in latest.items():
        value = binding.value
        is_home = (
            isinstance(value, Node) and value.value_kind is ValueKind.ITERATOR and value.step in binding.steps
        )
        statements = [step.statement for step in binding.steps]
        if any(shared.placement.is_in_split_loop(s) or s in shared.placement.split_loops for s in statements):
            continue
        is_kept = is_home or not shared.placement.is_dropped(binding)
        if is_kept and name not in unsteady and not _is_moved_out(shared, binding):
            yield name, value
    for hoist in list(shared.hoists.values()):
        held = [value for frame, value in hoist.holds if frame is space]
        if held and not shared.placement.is_in_split_loop(hoist.statement):
            made = [value for value in held if getattr(value, "time", 0) <= time]
            yield hoist.name, (made or held)[-1]
    for step in space.steps if isinstance(space, Frame) else ():
        loop = step.statement
        if (
            isinstance(loop, ast.For)
            and step.time < time
            and loop in shared.placement.split_loops
            and not shared.placement.is_in_split_loop(loop)
        ):
            yield shared.carrier(loop), _Passes(loop, step.frame)


@dataclass(eq=False)
class _Passes(Value):
    """The list in which a loop hands on what each of its passes made."""

    loop: ast.For
    frame: Frame


def _passes(shared: Shared, passes: _Passes) -> Iterator[tuple[Value, Text]]:
    loop, frame = passes.loop, passes.frame
    steps = [step for step in shared.trace.steps[loop.body[0]] if step.frame is frame]
    if any(control.node is loop for step in steps for control in step.control):
        return  # how many passes there are is not known
    made: dict[str, list[Value]] = defaultdict(list)
    for binding in frame.history:
        if (
            binding.steps
            and contains(loop, binding.steps[0].statement)
            and not shared.placement.is_dropped(binding)
        ):
            made[binding.name].append(binding.value)
    for hoist in list(shared.hoists.values()):
        made[hoist.name] += [
            value for f, value in hoist.holds if f is frame and contains(loop, hoist.statement)
        ]

    def pick(number: int, name: str) -> str:
        carried = shared.carried[loop]
        carried[name] = None
        return f"[{number}]" + f"[{list(carried).index(name)}]" * (len(carried) > 1)

    for name, values in made.items():
        for number, value in enumerate(values if len(values) == len(steps) else ()):
            yield value, partial(pick, number, name)


def _is_moved_out(shared: Shared, binding: Binding) -> bool:
    owner = binding.owner
    return (
        isinstance(owner, Frame)
        and not binding.steps
        and shared.units.form(owner) is Form.LAYER
        and not _is_self(binding)
    )


def _is_self(binding: Binding) -> bool:
    return isinstance(binding.value, Instance)


def _inside(shared: Shared, value: Value, time: int) -> Iterator[tuple[Value, Text]]:
    def fixed(text: str) -> Text:
        return lambda: text

    def kept(frame: Frame) -> Iterator[tuple[Value, Text]]:
        for name, inner in _slots(shared, frame, time):
            if not isinstance(inner, Instance) or inner is not frame.receiver:
                yield inner, partial(_chained, fixed("."), partial(shared.promote, frame.node, name))

    if isinstance(value, Instance):
        yield from ((inner, fixed(f".{name}")) for name, inner in _slots(shared, value, time))
        for frame in shared.units.of_home(value).frames:
            yield from kept(frame)
    elif isinstance(value, _Passes):
        yield from _passes(shared, value)
    elif isinstance(value, Unit):
        yield from kept(value.frames[0])
    elif isinstance(value, Imported) and value.name is None:
        for frame in shared.trace.frames:
            if frame.module.path == value.path and frame.outer is None:
                yield shared.units.of(frame), fixed("")
                yield from ((inner, fixed(f".{name}")) for name, inner in _slots(shared, frame, time))
    elif isinstance(value, Node) and value.value_kind is ValueKind.LAYER:
        own = (v for v in value.facts["variables"] if v.facts["owner"] is value and v.facts["part"])
        yield from ((variable, fixed(f".{variable.facts['part']}")) for variable in own)
    elif isinstance(value, Seq | Map):
        yield from ((inner, fixed(suffix)) for inner, suffix in positions(shared, value))


def positions(shared: Shared, value: Seq | Map) -> Iterator[tuple[Value, str]]:
    """Each member whose place is certain, with the code that picks it out."""
    if isinstance(value, Seq) and value.exact:
        for n, item in enumerate(value.items):
            yield item, f".{value.fields[n]}" if value.fields else f"[{n}]"
    elif isinstance(value, Map):
        for entry in value.entries.values():
            if entry.certain and (key := literal(entry.key)) is not ...:
                yield (
                    entry.value,
                    f"[{string(key) if isinstance(key, str) else repr(key)}]",
                )


def path_within(shared: Shared, whole: Value, part: Value, depth: int = 0) -> str | None:
    if whole is part:
        return ""
    if isinstance(whole, Seq | Map) and depth < _DEPTH:
        for inner, suffix in positions(shared, whole):
            if (rest := path_within(shared, inner, part, depth + 1)) is not None:
                return suffix + rest
    return None
