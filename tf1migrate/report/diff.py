"""Unified diffs. They are bytes, so that `git apply` gives back any encoding and line end exactly."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from click import style

from tf1migrate.core.findings import Level
from tf1migrate.core.result import FileResult, Result, TextChange
from tf1migrate.report.cells import file_line, stored_cells
from tf1migrate.report.matching import CONTEXT, changes, hunks
from tf1migrate.report.words import printable, relative

_NEEDS_QUOTES = re.compile(rb'["\\\x00-\x1f\x7f-\xff]')


def patch(result: Result, base: Path) -> bytes:
    return b"".join(file_patch(file, base) for file in result.files if file.changed)


def file_patch(file: FileResult, base: Path) -> bytes:
    cells = stored_cells(file.path, file.before)
    repairs = [(f.rule, file_line(f.location, cells) - 1) for f in file.findings if f.level is Level.REPAIRED]
    changed_cells = sorted(cells.keys() & {change.cell or 0 for change in file.changes})

    def heading(lines: range) -> str:
        held = [
            n
            for n in changed_cells
            if max(cells[n].lines.start, lines.start) < min(cells[n].lines.stop, lines.stop)
        ]
        rules = sorted({rule for rule, line in repairs if line in lines})
        parts = (("cell", held), ("repaired:", rules))
        return "; ".join(f"{title} {', '.join(map(str, items))}" for title, items in parts if items)

    return unified(relative(file.path, base), file.before, file.after, heading, file.is_new)


def text_patch(change: TextChange, base: Path) -> bytes:
    """For reading only: a notebook's cell is shown as its code, not as JSON."""
    before, after = (side.encode(errors="backslashreplace") for side in (change.before, change.after))
    if change.cell is None:
        return unified(relative(change.path, base), before, after)
    before, after = (side.removesuffix(b"\n") + b"\n" for side in (before, after))
    return unified(relative(change.path, base), before, after, lambda _: f"cell {change.cell}")


def unified(
    name: str,
    before: bytes,
    after: bytes,
    heading: Callable[[range], str] = lambda _: "",
    is_new: bool = False,
) -> bytes:
    """`heading` gives the note that follows a hunk's `@@`, from the indexes of its old lines."""
    old, new = io.BytesIO(before).readlines(), io.BytesIO(after).readlines()
    # No "diff --git" line: with one, git takes paths from the top of the work tree, not the current folder.
    out = [b"--- %s\n+++ %s\n" % (b"/dev/null" if is_new else _quoted(f"a/{name}"), _quoted(f"b/{name}"))]
    old_text, new_text = ([line.decode("latin-1") for line in side] for side in (old, new))
    for hunk in hunks(changes(old_text, new_text)):
        first, last = hunk[0], hunk[-1]
        lead, trail = min(CONTEXT, first.old.start), min(CONTEXT, len(old) - last.old.stop)
        old_lines = range(first.old.start - lead, last.old.stop + trail)
        new_lines = range(first.new.start - lead, last.new.stop + trail)
        header = f"@@ -{_extent(old_lines)} +{_extent(new_lines)} @@ {heading(old_lines)}"
        out.append(f"{header.rstrip()}\n".encode())
        position = old_lines.start
        for change in hunk:
            out += _marked(b" ", old[position : change.old.start])
            out += _marked(b"-", old[change.old.start : change.old.stop])
            out += _marked(b"+", new[change.new.start : change.new.stop])
            position = change.old.stop
        out += _marked(b" ", old[position : old_lines.stop])
    return b"".join(out)


def for_terminal(diff: bytes) -> Iterator[str]:
    """The lines of a diff, coloured and with nothing in them that a terminal would act on."""
    for line in diff.decode(errors="backslashreplace").split("\n")[:-1]:
        text = printable(line.removesuffix("\r"))
        if line.startswith(("--- a/", "--- /dev/null", "+++ b/", '--- "a/', '+++ "b/')):
            yield style(text, bold=True)
        elif colour := {"-": "red", "+": "green", "@": "cyan"}.get(line[:1]):
            yield style(text, fg=colour)
        else:
            yield text


def _extent(lines: range) -> str:
    return f"{lines.start + bool(lines)},{len(lines)}"


def _marked(mark: bytes, lines: Sequence[bytes]) -> Iterator[bytes]:
    for line in lines:
        yield mark + line if line.endswith(b"\n") else mark + line + b"\n\\ No newline at end of file\n"


def _quoted(name: str) -> bytes:
    """A file name as git writes it in a patch."""
    raw = os.fsencode(name)
    escaped = _NEEDS_QUOTES.sub(lambda match: b"\\%03o" % match[0][0], raw)
    if escaped != raw:
        return b'"%s"' % escaped
    return raw + b"\t" if b" " in raw else raw
