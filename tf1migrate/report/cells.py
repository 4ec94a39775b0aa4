"""Where a notebook's cells lie in its file, for readers that know only lines: git, and CI."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from tf1migrate.core.findings import Location
from tf1migrate.source.document import Unreadable


class StoredCell(NamedTuple):
    source: str
    lines: range  # indexes of the file's lines that hold it


def file_line(location: Location, cells: Mapping[int, StoredCell]) -> int:
    """The line of the file, from 1, that holds a place."""
    if location.cell is None:
        return location.line
    lines = cells[location.cell].lines if location.cell in cells else range(1)
    # Jupyter stores each line of a cell on a line of its own, after the one that opens the list.
    return min(lines.start + location.line + 1, lines.stop)


def stored_cells(path: Path, data: bytes) -> dict[int, StoredCell]:
    """The code cells by number; none, for a file that is no readable notebook."""
    if path.suffix != ".ipynb":
        return {}
    from tf1migrate.source.json_text import spans
    from tf1migrate.source.notebook import notebook_document

    try:
        notebook = notebook_document(path, data)
    except Unreadable:
        return {}
    cells = [*notebook.cells.values(), *notebook.foreign, *(cell for cell, _ in notebook.broken)]
    by_address = {cell.address: cell for cell in cells}
    text = data.decode("utf-8-sig")
    found = {}
    position = line = 0
    for address, start, end in spans(text, list(by_address)):
        line, position = line + text.count("\n", position, start), start
        cell = by_address[address]
        found[cell.number] = StoredCell(cell.source, range(line, line + text.count("\n", start, end) + 1))
    return found
