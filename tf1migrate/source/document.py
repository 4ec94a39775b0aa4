"""A file as the stages see it: text with LF line ends and a final newline."""

from __future__ import annotations

import codecs
import io
import re
import tokenize
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from tf1migrate.core.content import Content
from tf1migrate.core.findings import Location
from tf1migrate.core.result import TextChange
from tf1migrate.source.lines import equal_lines
from tf1migrate.source.side_files import decoded, encoding_of

# Starts a comment line, in column 0, before each code cell of a notebook's text.
CELL_MARK = "#tf1migrate-cell"
MARK_LINE = re.compile(rf"^{CELL_MARK} (\d+)\n", re.MULTILINE)

_LINE_END = re.compile(r"\r\n?")


class Unreadable(Exception):
    """A file cannot be turned into text. The message names the cause and the next step."""

    def __init__(self, message: str, line: int = 1, is_limit: bool = False) -> None:
        super().__init__(message)
        self.line = line
        self.is_limit = is_limit  # Python itself would read the file


@dataclass
class Document:
    path: Path
    content: Content
    text: str
    encoding: str = "utf-8"  # without the BOM

    @property
    def data(self) -> bytes:
        return self.content.read()

    def encode(self, text: str) -> bytes:
        """The file's bytes for a new text. Lines that did not change keep their bytes."""
        if text == self.text:
            return self.data
        bom = codecs.BOM_UTF8 if self.data.startswith(codecs.BOM_UTF8) else b""
        body = self.data[len(bom) :]
        if body == self.text.encode(self.encoding, "replace"):
            return bom + text.encode(self.encoding)

        raw = body.splitlines(keepends=True)
        ends = [line[len(line.rstrip(b"\r\n")) :] for line in raw]
        usual = Counter(filter(None, ends)).most_common(1)
        end = usual[0][0] if usual else b"\n"
        lines = text.removesuffix("\n").split("\n")
        kept = {new: old for old, new in equal_lines(self.text.split("\n")[: len(raw)], lines)}
        pieces = []
        old = -1
        for number, line in enumerate(lines):
            old = kept.get(number, old + 1)  # an edited line ends as the one that it replaces
            content = raw[old].rstrip(b"\r\n") if number in kept else line.encode(self.encoding)
            pieces += [content, old < len(ends) and ends[old] or end]
        return bom + b"".join(pieces[:-1] if ends and not ends[-1] else pieces)

    def locate(self, text: str, location: Location) -> Location:
        """Turn a place in a version of the text into the place that a person sees."""
        return location

    def changes(self, old: str, new: str) -> list[TextChange]:
        """The difference between two versions of the text, as a person sees it."""
        return [TextChange(self.path, None, old, new)] if old != new else []


class Utf16Document(Document):
    def encode(self, text: str) -> bytes:
        narrow = Document(self.path, Content(self.data.decode(self.encoding).encode()), self.text)
        return narrow.encode(text).decode().encode(self.encoding)


def normalized(text: str) -> str:
    text = _LINE_END.sub("\n", text) if "\r" in text else text
    return text if text.endswith("\n") or not text else text + "\n"


def python_document(path: Path, data: bytes) -> Document:
    """Decode as Python does: UTF-8, unless the file declares otherwise."""
    encoding = "utf-8"
    try:
        head = b"\n".join(data[:4096].splitlines()[:2])
        # Stray bytes in the first two lines are reported below, with their line.
        head = head if head.startswith(codecs.BOM_UTF8) else head.decode("ascii", "ignore").encode()
        encoding = tokenize.detect_encoding(io.BytesIO(head).readline)[0].removesuffix("-sig")
        text = data.removeprefix(codecs.BOM_UTF8).decode(encoding)
    except UnicodeDecodeError as error:
        raise Unreadable(
            f"byte 0x{error.object[error.start]:02x} is not valid {encoding}; save the file as UTF-8, or "
            "declare its encoding in its first line, as in `# coding: latin-1`",
            len(error.object[: error.start + 1].splitlines()),
        ) from None
    except (SyntaxError, LookupError, UnicodeError) as error:
        raise Unreadable(f"its encoding cannot be used ({error}); mend the `# coding:` line") from None
    return Document(path, Content(data), normalized(text), encoding)


def side_document(path: Path, data: bytes) -> Document:
    """A list of requirements or the like."""
    encoding = encoding_of(data)
    kind = Document if encoding == "utf-8" else Utf16Document
    try:
        return kind(path, Content(data), normalized(decoded(data)), encoding)
    except UnicodeDecodeError:
        raise Unreadable(f"it is not valid {encoding.upper()}; save it as UTF-8") from None
