"""A file's changes and findings, as highlighted rows with the old text beside the new."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import NamedTuple

from tf1migrate.core.findings import Finding
from tf1migrate.core.result import FileResult, TextChange
from tf1migrate.report.cells import stored_cells
from tf1migrate.report.highlight import Highlighter, Piece
from tf1migrate.report.matching import CONTEXT, Change, changes
from tf1migrate.source.document import Unreadable
from tf1migrate.source.reading import load


class Cell(NamedTuple):
    number: int
    pieces: list[Piece]


class Row(NamedTuple):
    old: Cell | None
    new: Cell | None
    changed: bool
    findings: Sequence[Finding]


@dataclass
class Hunk:
    cell: int | None
    rows: list[Row] = field(default_factory=list)

    @property
    def findings(self) -> list[Finding]:
        return [finding for row in self.rows for finding in row.findings]


def hunks(file: FileResult) -> list[Hunk]:
    """Every change and every finding of a file is in one of them."""
    placed: dict[int | None, dict[int, list[Finding]]] = defaultdict(lambda: defaultdict(list))
    for finding in file.findings:
        placed[finding.location.cell][finding.location.line - 1].append(finding)
    found = [hunk for text in _texts(file) for hunk in _hunks(text, placed[text.cell])]
    for cell, by_line in placed.items():  # those with no text to show
        found += [Hunk(cell, [Row(None, None, False, some)]) for some in by_line.values()]
    return sorted(found, key=lambda hunk: hunk.cell or 0)


def _texts(file: FileResult) -> list[TextChange]:
    """What changed, and what did not but has a finding."""
    unchanged = {finding.location.cell for finding in file.findings} - {text.cell for text in file.changes}
    sources: dict[int | None, str] = {}
    if unchanged and file.path.suffix == ".ipynb":
        sources |= {number: cell.source for number, cell in stored_cells(file.path, file.before).items()}
    elif unchanged:
        with suppress(Unreadable):
            sources[None] = load(file.path, file.before).text
    same = [TextChange(file.path, cell, text, text) for cell, text in sources.items() if cell in unchanged]
    return [*file.changes, *same]


def _hunks(text: TextChange, findings: dict[int, list[Finding]]) -> Iterator[Hunk]:
    """Takes the findings that it shows out of `findings`."""
    old, new = (side.removesuffix("\n").split("\n") if side else [] for side in (text.before, text.after))
    pairs = list(_pairs(changes(old, new), len(old)))
    wanted = [index for index, (i, _, changed) in enumerate(pairs) if changed or i in findings]
    shown = sorted({n for index in wanted for n in range(max(0, index - CONTEXT), index + CONTEXT + 1)})
    old_pieces, new_pieces = Highlighter(old), Highlighter(new)
    hunk, previous = Hunk(text.cell), -1
    for index in (index for index in shown if index < len(pairs)):
        if index > previous + 1 and hunk.rows:
            yield hunk
            hunk = Hunk(text.cell)
        i, j, changed = pairs[previous := index]
        left = None if i is None else Cell(i + 1, old_pieces(i))
        right = None if j is None else Cell(j + 1, new_pieces(j) if changed or not left else left.pieces)
        if changed and left and right:
            left, right = _with_differences(left, right)
        hunk.rows.append(Row(left, right, changed, [] if i is None else findings.pop(i, [])))
    if hunk.rows:
        yield hunk


def _pairs(found: list[Change], old_length: int) -> Iterator[tuple[int | None, int | None, bool]]:
    i = j = 0
    for change in [*found, Change(range(old_length, old_length), range(0))]:
        yield from ((i + n, j + n, False) for n in range(change.old.start - i))
        yield from ((a, b, True) for a, b in zip_longest(change.old, change.new))
        i, j = change.old.stop, change.new.stop


def _with_differences(left: Cell, right: Cell) -> tuple[Cell, Cell]:
    """Add the CSS class "x" to the pieces that differ."""
    old, new = list(left.pieces), list(right.pieces)
    for change in changes([piece.text for piece in old], [piece.text for piece in new]):
        for pieces, indexes in ((old, change.old), (new, change.new)):
            for index in indexes:
                pieces[index] = Piece(f"{pieces[index].style} x".strip(), pieces[index].text)
    return Cell(left.number, old), Cell(right.number, new)
