"""Read a project's files into documents."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from tf1migrate.core.content import Content
from tf1migrate.source import journal
from tf1migrate.source.discovery import Tree, shown
from tf1migrate.source.document import Document, Unreadable, python_document, side_document
from tf1migrate.source.limits import MAX_NOTEBOOK_BYTES, MAX_SOURCE_BYTES
from tf1migrate.source.side_files import is_side_file

_NOT_HELD = Content(b"")


@dataclass
class Files:
    on_disk: dict[Path, Content] = field(default_factory=dict)  # of chosen files; cut short past the limit
    documents: dict[Path, Document] = field(default_factory=dict)
    unreadable: dict[Path, Unreadable] = field(default_factory=dict)
    rough_texts: dict[Path, str] = field(default_factory=dict)  # of those: enough to find imports in
    undone: list[frozenset[Path]] = field(default_factory=list)  # read as before an interrupted write
    scraps: list[Path] = field(default_factory=list)  # may be removed once the project is written
    errors: list[str] = field(default_factory=list)


def read(tree: Tree, overrides: Mapping[Path, bytes]) -> Files:
    files = Files(errors=list(tree.errors))
    for path in sorted(tree.chosen):
        try:
            data = overrides[path] if path in overrides else _read_bytes(path)
            files.on_disk[path] = Content(data).set_aside()
        except OSError as error:
            files.errors.append(f"cannot read {shown(path)}: {error.strerror}")
    contents = files.on_disk | ({} if overrides else _before_interruption(tree, files))
    for path in tree.files if tree.chosen else ():
        if path in contents:
            _add(files, path, contents[path].read(), contents[path])
        elif path not in tree.chosen:  # It is never written, so its code is all that is needed.
            with suppress(OSError):
                _add(files, path, overrides[path] if path in overrides else _read_bytes(path), _NOT_HELD)
    return files


def _add(files: Files, path: Path, data: bytes, held: Content) -> None:
    try:
        files.documents[path] = load(path, data)
        files.documents[path].content = held
        return
    except Unreadable as error:  # A new one, as its traceback would keep the bytes alive.
        files.unreadable[path] = Unreadable(str(error), error.line, error.is_limit)
    except OSError as error:  # fissix, which tells Python 2 cells from broken ones, needs a cache folder
        files.unreadable[path] = Unreadable(f"reading it failed ({error})")
    if path.suffix == ".ipynb":
        names = islice(re.finditer(b"tensorflow", data), 1_000)
        data = b"\n".join(data[max(name.start() - 250, 0) : name.end() + 1] for name in names) or data[:4096]
    files.rough_texts[path] = data.decode("ascii", "ignore").replace("\0", "")


def load(path: Path, data: bytes) -> Document:
    if len(data) > _limit(path):
        raise Unreadable(
            f"it is larger than the limit of {_limit(path) // 10**6} MB; split it, or exclude it",
            is_limit=True,
        )
    if path.suffix == ".ipynb":
        from tf1migrate.source.notebook import notebook_document

        return notebook_document(path, data)
    return side_document(path, data) if is_side_file(path) else python_document(path, data)


def _limit(path: Path) -> int:
    return MAX_NOTEBOOK_BYTES if path.suffix == ".ipynb" else MAX_SOURCE_BYTES


def _read_bytes(path: Path) -> bytes:
    with path.open("rb") as stream:
        return stream.read(_limit(path) + 1 if path.stat().st_size > _limit(path) else -1)


def _before_interruption(tree: Tree, files: Files) -> dict[Path, Content]:
    """What files held before a run that was cut off. Starting from that undoes the run, and redoes it."""
    earlier: dict[Path, Content] = {}
    # A run that was putting things right may have been cut off too, so the latest is undone first.
    for scrap in sorted(tree.scraps, key=journal.written_at, reverse=True):
        groups = journal.load(scrap) if scrap.suffix == journal.JOURNAL_SUFFIX else []
        missing = [e.path for group in groups for e in group if e.path not in tree.chosen and e.path.exists()]
        if missing:
            files.errors.append(
                f"an earlier run was cut off while writing; run again with {shown(missing[0])} in PATH"
            )
            continue
        files.scraps.append(scrap)
        held = files.on_disk | earlier if groups else {}
        for group in groups:
            new = journal.replaced(group, held)
            old = [entry for entry in group if held.get(entry.path) == entry.before]
            if new and len(new) + len(old) == len(group):
                earlier |= {entry.path: entry.before for entry in new}
                files.undone.append(frozenset(entry.path for entry in group))
            elif len(old) + len(new) < len(group) and len(group) > 1:
                names = ", ".join(shown(entry.path) for entry in group)
                files.errors.append(
                    f"an earlier run was cut off while writing {names}, and one of them was edited since; "
                    "check that they still fit together"
                )
    return earlier
