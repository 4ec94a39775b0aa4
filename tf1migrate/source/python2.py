"""Convert Python 2 syntax with fissix, which is imported only when some text needs it."""

from __future__ import annotations

import ast
import re
from functools import cache, lru_cache
from typing import Any

from tf1migrate.source.document import MARK_LINE
from tf1migrate.source.tokens import STRING, comments, syntax_error

# Only syntax. Names and meanings are changed once the text parses, in codemods/project/python2/.
_SYNTAX = (
    "except",
    "exec",
    "metaclass",
    "ne",
    "numliterals",
    "paren",
    "raise",
    "repr",
    "tuple_params",
    "unicode",
)
_INDENTATION = re.compile(rf"{STRING}|#[^\n]*|^([ \t]+)", re.DOTALL | re.MULTILINE)
_PRINT_FUNCTION = re.compile(r"^from\s+__future__\s+import[\w\s,(\\]*\bprint_function\b", re.MULTILINE)


@lru_cache(maxsize=64)
def converted(text: str) -> str | None:
    """The text of a file or a notebook as Python 3, or None if it is not Python 2 either."""
    pieces = []
    print_function = False
    for piece in _cells(text):
        print_function = print_function or bool(_PRINT_FUNCTION.search(piece))
        piece = _with_even_tabs(piece)
        if "print" in piece and not _prints_by_calls(piece):
            # Under the future import, `print "a"` is an error; it still has only one meaning.
            plain = print_function and _fixed(piece, (), print_function=True)
            piece = plain or _fixed(piece, ("print",), print_function=False) or piece
        pieces.append(piece)
    text = "".join(pieces)
    for fixers in (_SYNTAX, tuple(fixer for fixer in _SYNTAX if fixer != "metaclass")):
        new = _fixed(text, fixers, print_function=True)
        if new and not syntax_error(new) and not comments(text) - comments(new):
            return new
    return None


def _cells(text: str) -> list[str]:
    starts = [0, *(mark.start() for mark in MARK_LINE.finditer(text))]
    return [text[start:end] for start, end in zip(starts, [*starts[1:], len(text)], strict=True)]


def _with_even_tabs(text: str) -> str:
    """Python 2 took a tab for eight columns, and let tabs and spaces mix."""
    if "\t" not in text:
        return text
    indents = "".join(_INDENTATION.findall(text))
    if " " not in indents:
        return text
    even = _INDENTATION.sub(lambda found: found[1].expandtabs(8) if found[1] else found[0], text)
    # Other errors may hide a TabError, so judge by the text with the rest of its syntax mended.
    mended = _fixed(text, ("print", *_SYNTAX), print_function=False) or text
    return even if isinstance(syntax_error(mended), IndentationError) else text


def _prints_by_calls(text: str) -> bool:
    """Whether Python 3 reads each print rightly: not so `print`, `print >>f, x` or `print ("%d") % x`."""
    if syntax_error(text):
        return False
    nodes = list(ast.walk(ast.parse(text)))
    called = {n.value.func for n in nodes if isinstance(n, ast.Expr) and isinstance(n.value, ast.Call)}
    return all(n in called for n in nodes if isinstance(n, ast.Name) and n.id == "print")


def _fixed(text: str, fixers: tuple[str, ...], print_function: bool) -> str | None:
    from fissix.pgen2.parse import ParseError
    from fissix.pgen2.tokenize import TokenError

    tool = _tool(fixers, print_function)
    try:
        tree = tool.driver.parse_string(text)
        tree.future_features = frozenset(re.findall(r"\bunicode_literals\b", text))
        tool.refactor_tree(tree, "<text>")
        return str(tree)
    except (ParseError, TokenError, SyntaxError, RecursionError, AssertionError):
        return None


@cache
def _tool(fixers: tuple[str, ...], print_function: bool) -> Any:
    from fissix.refactor import RefactoringTool

    names = [f"fissix.fixes.fix_{name}" for name in fixers]
    tool = RefactoringTool(names, {"print_function": print_function})
    for fixer in (*tool.pre_order, *tool.post_order):
        fixer.log_message = lambda message: None
    return tool
