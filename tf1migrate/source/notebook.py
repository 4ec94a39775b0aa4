"""A Jupyter notebook as one program: its code cells in order, each after a mark line."""

from __future__ import annotations

import codecs
import json
import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

from tf1migrate.core.content import Content
from tf1migrate.core.findings import Location
from tf1migrate.core.result import TextChange
from tf1migrate.source import python2
from tf1migrate.source.document import CELL_MARK, MARK_LINE, Document, Unreadable, normalized
from tf1migrate.source.json_text import Address, with_values
from tf1migrate.source.limits import MAX_SOURCE_BYTES
from tf1migrate.source.magics import mask, unmask
from tf1migrate.source.tokens import syntax_error

_CELL_MAGIC = re.compile(r"(?:\s*%%(\w+).*\n)*")
_RUNS_PYTHON = {"capture", "debug", "prun", "time", "timeit"}
_INDENT = re.compile(r"(?:[ \t]*\n)*([ \t]*)(?=[^\s#])")
_LINES = re.compile(r"[^\n]*\n|[^\n]+")


@dataclass
class Cell:
    number: int  # among all cells, from 1
    address: Address
    stored: str | list[str]  # as in the JSON
    joint: str = ""  # early notebooks stored lines without their ends

    def __post_init__(self) -> None:
        self.raw = self.stored if isinstance(self.stored, str) else self.joint.join(self.stored)
        self.source = normalized(self.raw)
        self.header = found[0] if (found := _CELL_MAGIC.match(self.source)) else ""
        body = self.source[len(self.header) :]
        self.indent = found[1] if (found := _INDENT.match(body)) else ""  # IPython takes it off
        self.code = mask(re.sub(f"(?m)^{self.indent}", "", body) if self.indent else body)

    @property
    def is_python(self) -> bool:
        return _RUNS_PYTHON.issuperset(re.findall(r"%%(\w+).*", self.header))

    def shown(self, code: str) -> str:
        """The cell as a person sees it, for a version of its code."""
        if code == self.code:
            return self.source
        body = unmask(code).rstrip("\n") if code.strip() else "pass" if self.header else ""
        return normalized(self.header + re.sub(r"(?m)^(?=.)", self.indent, body))

    def to_store(self, code: str) -> str | list[str]:
        source = self.shown(code).rstrip("\n")
        source = source.replace("\n", "\r\n") if "\r\n" in self.raw else source
        source += self.raw[len(self.raw.rstrip("\r\n")) :] if source else ""
        if isinstance(self.stored, str):
            return source
        return source.split("\n") if self.joint else _LINES.findall(source)


@dataclass
class Notebook(Document):
    cells: dict[int, Cell] = field(default_factory=dict)  # those in `text`
    foreign: list[Cell] = field(default_factory=list)  # under a magic such as %%bash
    broken: list[tuple[Cell, SyntaxError]] = field(default_factory=list)  # neither Python 2 nor 3

    def encode(self, text: str) -> bytes:
        if text == self.text:
            return self.data
        values = {}
        for cell, code in self._split(text):
            if code != cell.code:
                values[cell.address] = cell.to_store(code)
        data = self.data
        bom = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
        return bom + with_values(data.decode("utf-8-sig"), values).encode()

    def locate(self, text: str, location: Location) -> Location:
        marks = _marks(text)
        if not marks:
            return location._replace(line=1, column=1)
        line, number = marks[max(bisect_right(marks, location.line, key=lambda mark: mark[0]) - 1, 0)]
        if line == marks[0][0]:  # what stands above the first mark goes into the first cell
            line = int(location.line > line)
        cell = self.cells[number]
        line = max(location.line - line, 1) + cell.header.count("\n")
        return Location(self.path, line, location.column + len(cell.indent), number)

    def changes(self, old: str, new: str) -> list[TextChange]:
        return [
            TextChange(self.path, cell.number, cell.shown(before), cell.shown(after))
            for (cell, before), (_, after) in zip(self._split(old), self._split(new), strict=True)
            if cell.shown(before) != cell.shown(after)
        ]

    def _split(self, text: str) -> list[tuple[Cell, str]]:
        above, *rest = MARK_LINE.split(text)
        codes = rest[1::2]
        if list(map(int, rest[::2])) != list(self.cells):
            raise ValueError("the cells are no longer in their order")
        codes[:1] = [above + code for code in codes[:1]]
        return list(zip(self.cells.values(), codes, strict=True))


@lru_cache(maxsize=8)
def _marks(text: str) -> list[tuple[int, int]]:
    """The line of each cell's mark, and the cell's number."""
    marks, line, position = [], 1, 0
    for mark in MARK_LINE.finditer(text):
        line, position = line + text.count("\n", position, mark.start()), mark.start()
        marks.append((line, int(mark[1])))
    return marks


def notebook_document(path: Path, data: bytes) -> Notebook:
    try:
        cells = list(_code_cells(json.loads(data.decode("utf-8-sig"))))
    except json.JSONDecodeError as error:
        raise Unreadable(f"it is not valid JSON ({error.msg}); mend it and run again", error.lineno) from None
    except UnicodeDecodeError:
        raise Unreadable("it is not valid UTF-8, as a notebook must be; save it as UTF-8") from None
    except (LookupError, TypeError, AttributeError, ValueError, RecursionError):
        raise Unreadable("it is not a notebook of format 3 or 4; open it in Jupyter and save it") from None

    notebook = Notebook(path, Content(data), "")
    for cell in cells:
        if not cell.is_python:
            notebook.foreign.append(cell)
        elif MARK_LINE.search(cell.code):
            notebook.broken.append((cell, SyntaxError(f"the comment {CELL_MARK} is reserved")))
        elif (fault := syntax_error(cell.code)) and python2.converted(cell.code) is None:
            notebook.broken.append((cell, fault))
        elif cell.code.strip():
            notebook.cells[cell.number] = cell
    notebook.text = "".join(f"{CELL_MARK} {number}\n{cell.code}" for number, cell in notebook.cells.items())
    return notebook


def _code_cells(content: Any) -> Iterator[Cell]:
    metadata = content.get("metadata", {})
    language = metadata.get("kernelspec", {}).get("language") or metadata.get("language_info", {}).get("name")
    if language and "python" not in language.lower():
        return
    is_old = "worksheets" in content
    sheets = [(("worksheets", n), sheet) for n, sheet in enumerate(content["worksheets"])] if is_old else None
    key = "input" if is_old else "source"
    number = size = 0
    for address, sheet in [((), content)] if sheets is None else sheets:
        for index, cell in enumerate(sheet["cells"]):
            number += 1
            if cell["cell_type"] == "code" and (stored := cell.get(key)):
                size += sum(map(len, stored))
                if size > MAX_SOURCE_BYTES:
                    limit = f"{MAX_SOURCE_BYTES // 10**6} MB"
                    raise Unreadable(f"its code is larger than the limit of {limit}; split it", is_limit=True)
                lacks_ends = is_old and isinstance(stored, list) and stored[1:] and stored[0][-1:] != "\n"
                yield Cell(number, (*address, "cells", index, key), stored, "\n" if lacks_ends else "")
