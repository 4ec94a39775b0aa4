"""A dataset's element, as the repairs walk it and write about it."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from tf1migrate.analysis.interpreter.values import Map, Node, Seq, Value, literal, members, nodes_in
from tf1migrate.analysis.shapes import Spec, spec_of

Key = int | str
Path = tuple[Key, ...]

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


def key_code(key: Key) -> str:
    text = repr(key)
    return f'"{text[1:-1]}"' if text[0] == "'" and '"' not in text else text


def path_text(path: Path) -> str:
    return "element" + "".join(f"[{key!r}]" for key in path)


def display(like: Value, items: dict[Key, str], first: str = "") -> str:
    """Code for a dict or a tuple, whichever `like` is. `first` comes before the items."""
    if isinstance(like, Map):
        entries = [*filter(None, [first]), *(f"{key_code(key)}: {item}" for key, item in items.items())]
        return "{" + ", ".join(entries) + "}"
    return f"({', '.join(items.values())}{',' * (len(items) == 1)})"


def mirrored(element: Value, leaf: Callable[[Path, Value], str], path: Path = ()) -> str:
    """Code for a structure like the element's."""
    parts = children(element)
    if parts is None:
        return leaf(path, element)
    return display(element, {key: mirrored(part, leaf, (*path, key)) for key, part in parts.items()})


def has_named_tuple(element: Value) -> bool:
    return bool(getattr(element, "fields", ())) or any(
        map(has_named_tuple, (children(element) or {}).values())
    )


def described(element: Value) -> str:
    """`(int64[None], {'id': string[]})`"""
    return mirrored(element, lambda _, component: str(tensor_spec(component) or "?")).replace('"', "'")
