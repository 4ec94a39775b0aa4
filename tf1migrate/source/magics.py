"""Mask IPython's own syntax as Python statements, which hold all that is needed to restore it."""

from __future__ import annotations

import ast
import keyword
import re

from tf1migrate.source.tokens import STRING, logical_line_end, syntax_error

MASK = "__ipython__"

_ASSIGNED = r"[\w.]+(?:[ \t]*,[ \t]*[\w.]+)*[ \t]*=[ \t]*(?=!|%\w)"
_AUTOMAGIC = r"(?:cat|cd|conda|cp|ls|matplotlib|mkdir|mv|pip|pwd|rm|run)[ \t]+(?![=(\[,#]|[-+*/]=|\s)"
_MAGIC = re.compile(
    rf"(?P<head>[ \t]*(?:{_ASSIGNED})?)(?P<magic>(?:[%!?]|[\w.*]+\?\??[ \t]*$)(?:.*\\\n)*.*)", re.MULTILINE
)
_MAGIC_WITHOUT_SIGN = re.compile(rf"(?P<head>)(?P<magic>{_AUTOMAGIC}.*)")
_TIMED = re.compile(r"(%(?:time|timeit|prun)(?: +-[nrpsl] *\w+| +-[qoct]\b)* +)(\S.*)")
_INTERPOLATED = re.compile(r"[{$]([A-Za-z_]\w*)")
_MASKED = re.compile(rf"{MASK}\(\s*((?:(?:{STRING})\s*)+)[^()]*\)(?:; ?(.*))?")


def mask(source: str) -> str:
    """The cell as Python, on the same lines."""
    masked = _mask(source, with_automagic=False)
    return _mask(source, with_automagic=True) if syntax_error(masked) else masked


def _mask(source: str, with_automagic: bool) -> str:
    pieces = []
    position = 0
    while position < len(source):
        found = _MAGIC.match(source, position)
        if with_automagic and not found:
            found = _MAGIC_WITHOUT_SIGN.match(source, position)
        end = found.end() if found else logical_line_end(source, position)
        pieces.append(_statement(found["head"], found["magic"]) if found else source[position:end])
        position = end
    return "".join(pieces)


def _statement(head: str, magic: str) -> str:
    timed = None if head.strip() else _TIMED.fullmatch(magic)
    if timed and not syntax_error(f"pass; {timed[2]}"):
        return f"{head}{MASK}({timed[1]!r}); {timed[2]}"  # the timed code is migrated too
    literal = "\n".join(map(repr, re.findall(r".*\n|.+", magic)))
    # Variables that the line uses are passed along, so that rules see them read.
    names = [name for name in _INTERPOLATED.findall(magic) if not keyword.iskeyword(name)]
    return f"{head}{MASK}({', '.join([literal, *names])})"


def unmask(text: str) -> str:
    def restore(found: re.Match[str]) -> str:
        magic, code = _magic_in(found), found[2] or ""
        if code and syntax_error(code):  # it now takes several lines, which a line magic cannot
            before = text[text.rfind("\n", 0, found.start()) + 1 : found.start()]
            return f"{magic.rstrip()}\n{before}{code}"
        return magic + code

    return _MASKED.sub(restore, text)


def _magic_in(found: re.Match[str]) -> str:
    return str(ast.literal_eval(f"({found[1]})"))
