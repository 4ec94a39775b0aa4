"""Read the files that a run leaves, each in the form in which it is compared."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from tf1migrate.verify.side import Side

MAX_TEXT_BYTES = 64 << 20
MAX_ARRAY_BYTES = 256 << 20
# Summaries, the graph that goes with them or with a checkpoint, and a checkpoint's other parts.
_BOOKKEEPING = re.compile(
    r".*tfevents.*|graph\.pbtxt|projector_config\.pbtxt|checkpoint|.*\.data-\d{5}-of-\d{5}|.*\.meta|.*\.pyc"
)
_ARRAY_KINDS = {
    ".index": "checkpoint",
    **dict.fromkeys((".npy", ".npz"), "numpy"),
    **dict.fromkeys((".pkl", ".pickle", ".p"), "pickle"),
    **dict.fromkeys((".png", ".bmp", ".gif"), "image"),
    **dict.fromkeys((".jpg", ".jpeg"), "jpeg"),
}
KINDS = {*_ARRAY_KINDS.values(), "text", "json", "graph", "bytes", "removed"}


@dataclass(frozen=True)
class Content:
    kind: str  # one of KINDS
    text: str = ""  # of `bytes`, a digest
    arrays: dict[str, dict[str, Any]] = field(default_factory=dict)  # as the probe encodes them


def read_results(side: Side, written: Iterable[str], removed: Iterable[str]) -> dict[str, Content]:
    """By path. A checkpoint goes by that of its `.index` file."""
    root = side.copy.root
    names = [name for name in written if _is_result(name) and (root / name).is_file()]
    kinds = {name: kind for name in names if (kind := _ARRAY_KINDS.get(PurePosixPath(name).suffix.lower()))}
    arrays = side.read_arrays(kinds, MAX_ARRAY_BYTES) if kinds else {}
    found = {name: Content("removed") for name in removed if _is_result(name)}
    for name in names:
        found[name] = (
            Content(kinds[name], arrays=arrays[name]) if name in arrays else _plain(root / name, side)
        )
    return found


def _is_result(name: str) -> bool:
    return not _BOOKKEEPING.fullmatch(PurePosixPath(name).name)


def _plain(path: Path, side: Side) -> Content:
    if path.suffix in (".pb", ".pbtxt"):
        return Content("graph")
    if path.stat().st_size <= MAX_TEXT_BYTES and b"\0" not in (data := path.read_bytes()):
        with suppress(UnicodeDecodeError):
            return _text(side.relative(data.decode()), path.suffix)
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return Content("bytes", digest.hexdigest())


def _text(text: str, suffix: str) -> Content:
    if suffix == ".json":
        with suppress(ValueError, RecursionError):
            return Content("json", "\n".join(_json_lines(json.loads(text), "")))
    return Content("text", text)


def _json_lines(value: object, place: str) -> Iterator[str]:
    """One line for each value, whatever the layout and the order of keys."""
    if isinstance(value, dict) and value:
        for key in sorted(value):
            yield from _json_lines(value[key], f"{place}[{key!r}]")
    elif isinstance(value, list) and value:
        for position, item in enumerate(value):
            yield from _json_lines(item, f"{place}[{position}]")
    else:
        yield f"{place} = {json.dumps(value)}"
