"""A file as the stages see it: Python 3 text with LF line ends and a final newline."""

from __future__ import annotations

from dataclasses import dataclass
from importlib.util import decode_source
from pathlib import Path

# Starts a comment line, in column 0, before each code cell of a notebook's text.
CELL_MARK = "#tf1migrate-cell"


@dataclass
class Document:
    path: Path
    data: bytes
    text: str

    def encode(self, text: str) -> bytes:
        return self.data if text == self.text else text.encode()


def load(path: Path) -> Document:
    data = path.read_bytes()
    return Document(path, data, decode_source(data))
