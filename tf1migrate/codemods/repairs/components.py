"""A dataset's element, as the repairs walk it and write about it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from tf1migrate.analysis.interpreter.values import Map, Node, Seq, Value, literal, members, nodes_in
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.shapes import Spec, spec_of
from tf1migrate.core.imports import TF
from tf1migrate.core.splices import Part, Span

Key = int | str
Path = tuple[Key, ...]
Code = list[Part]
_WIDTH = 100

# Steps that hand elements on without looking into them.
PASSING = {f"dataset.{name}" for name in ("shuffle", "repeat", "prefetch", "take", "skip", "cache", "shard")}
PASSING |= {"dataset.shuffle_and_repeat", "choice"}
PADDED = (
    "dataset.padded_batch",
    "dataset.padded_batch_and_drop_remainder",
    "dataset.bucket_by_sequence_length",
)


def source_of(dataset: Node) -> Node:
    [source] = nodes_in(dataset.arguments["self"])
    return source


def incoming(dataset: Node) -> Value:
    """The element that a step receives."""
    element: Value = source_of(dataset).facts["element"]
    return element


def children(structure: Value) -> dict[Key, Value] | None:
    """The members of a tuple, list or dict of which all is known."""
    if isinstance(structure, Seq) and structure.exact and structure.kind in ("list", "tuple"):
        return dict(enumerate(structure.items))
    if isinstance(structure, Map) and structure.exact:
        entries = list(structure.entries.values())
        if all(entry.certain and isinstance(literal(entry.key), str | int) for entry in entries):
            return dict(zip((literal(entry.key) for entry in entries), members(structure), strict=True))
    return None


def components(element: Value, path: Path = ()) -> Iterator[tuple[Path, Value]]:
    parts = children(element)
    if parts is None:
        yield path, element
    for key, part in (parts or {}).items():
        yield from components(part, (*path, key))


def tensor_spec(component: Value) -> Spec | None:
    spec = spec_of(component)
    return spec if isinstance(spec, Spec) else None


def key_text(key: Key, quote: str = "'") -> str:
    text = repr(key)
    return f'"{text[1:-1]}"' if quote == '"' and text[0] == "'" and '"' not in text else text


def path_text(path: Path) -> str:
    return "element" + "".join(f"[{key_text(key)}]" for key in path)


def joined(items: Sequence[Code], separator: str = ", ") -> Code:
    return [part for n, item in enumerate(items) for part in ([separator, *item] if n else item)]


class _Break(str):
    """Text that a line break may follow."""


def display(like: Value, items: dict[Key, Code], quote: str = "'", first: str = "") -> Code:
    """Code for a dict or a tuple, whichever `like` is. `first` comes before the items."""
    is_dict = isinstance(like, Map)
    shown: list[Code] = [[first]] if first else []
    for key, item in items.items():
        unbroken = [str(part) if isinstance(part, _Break) else part for part in item]
        shown.append([f"{key_text(key, quote)}: ", *unbroken] if is_dict else unbroken)
    closing = "}" if is_dict else ",)" if len(items) == 1 else ")"
    return [_Break("{" if is_dict else "("), *joined(shown, _Break(", ")), closing]


def laid_out(module: Module, span: Span, code: Code) -> Code:
    """Code that is to replace a span, with one member on each line if it is too long for one."""
    line = module.line(module.line_of(span.start))
    text = "".join(part if isinstance(part, str) else module.text[slice(*part)] for part in code)
    width = span.start - module.line_starts[module.line_of(span.start) - 1] + len(text.replace(TF, "tf"))
    if width <= _WIDTH:
        return code
    indent = line[: len(line) - len(line.lstrip())] + module.indent_unit
    return [f"{part.rstrip()}\n{indent}" if isinstance(part, _Break) else part for part in code]


def mirrored(element: Value, leaf: Callable[[Path, Value], Code], quote: str = "'", path: Path = ()) -> Code:
    """Code for a structure like the element's."""
    parts = children(element)
    if parts is None:
        return leaf(path, element)
    return display(element, {k: mirrored(part, leaf, quote, (*path, k)) for k, part in parts.items()}, quote)


def has_named_tuple(element: Value) -> bool:
    return bool(getattr(element, "fields", ())) or any(
        map(has_named_tuple, (children(element) or {}).values())
    )


def described(element: Value) -> str:
    """`(int64[None], {'id': string[]})`"""
    return "".join(map(str, mirrored(element, lambda _, component: [str(tensor_spec(component) or "?")])))
