"""Jupyter notebooks."""

from __future__ import annotations

from pathlib import Path

from tf1migrate.source.document import Document, Unreadable


def notebook_document(path: Path, data: bytes) -> Document:
    raise Unreadable("notebooks are not read yet")
