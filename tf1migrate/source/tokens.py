"""The comments and logical lines of Python text, which need not parse."""

from __future__ import annotations

import ast
import io
import re
import tokenize
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

STRING = (
    r'"""[^"\\]*(?:(?:\\.|"(?!""))[^"\\]*)*"""'
    r"|'''[^'\\]*(?:(?:\\.|'(?!''))[^'\\]*)*'''"
    r'|"[^"\\\n]*(?:\\.[^"\\\n]*)*"'
    r"|'[^'\\\n]*(?:\\.[^'\\\n]*)*'"
)
_STRING_OR_COMMENT = re.compile(rf"{STRING}|(#[^\n]*)", re.DOTALL)
_STRUCTURE = re.compile(rf"{STRING}|#[^\n]*|\\\n|[][(){{}}\n]", re.DOTALL)
_IMPORT = re.compile(
    r"^[ \t]*((?:from[ \t]+[\w.]+[ \t]+)?import\b(?:[ \t]*\([^()]*\)|(?:.*\\\n)*[^\n;]*))", re.M
)


def syntax_error(text: str) -> SyntaxError | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            ast.parse(text)
    except SyntaxError as error:
        return error
    except ValueError as error:  # a null byte, before Python 3.12
        return SyntaxError(str(error))
    except (RecursionError, MemoryError):
        return SyntaxError("too deeply nested")
    return None


def imports_in(text: str) -> str:
    """Its import statements alone, as code that parses."""
    return "\n".join(line for line in _IMPORT.findall(text) if not syntax_error(line))


def logical_line_end(text: str, start: int) -> int:
    """The offset just past the logical line that begins at `start`."""
    depth = 0
    for found in _STRUCTURE.finditer(text, start):
        depth += (found[0] in "([{") - (found[0] in ")]}")
        if found[0] == "\n" and depth <= 0:
            return found.end()
    return len(text)


def comments(text: str) -> Counter[str]:
    """Many times faster than `tokenize`, which matters as every changed file is checked."""
    return Counter(comment.rstrip() for comment in _STRING_OR_COMMENT.findall(text) if comment)


def logical_lines(text: str) -> Iterator[list[tokenize.TokenInfo]]:
    """The tokens of each logical line, up to the first error. A comment on its own line counts as one."""
    line: list[tokenize.TokenInfo] = []
    with suppress(tokenize.TokenError, SyntaxError):
        for token in tokenize.generate_tokens(io.StringIO(text).readline):
            if token.type in (tokenize.INDENT, tokenize.DEDENT):
                continue
            line.append(token)
            is_blank = token.type == tokenize.NL and line[0].type in (tokenize.COMMENT, tokenize.NL)
            if is_blank or token.type == tokenize.NEWLINE:
                yield line
                line = []
