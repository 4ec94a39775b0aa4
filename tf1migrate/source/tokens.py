"""The comments and logical lines of Python text, which need not parse."""

from __future__ import annotations

import io
import re
import tokenize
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
