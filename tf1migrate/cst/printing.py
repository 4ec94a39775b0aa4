"""Print libcst nodes, and break the lines that new code makes too long."""

from __future__ import annotations

from typing import Any

import libcst

from tf1migrate.core.imports import readable

LINE_LENGTH = 100
_EMPTY = libcst.Module([])


def code_of(node: libcst.CSTNode) -> str:
    return _EMPTY.code_for_node(node)


def width(node: libcst.CSTNode) -> int:
    """Of its longest line, once the stand-ins are resolved."""
    return max(map(len, readable(code_of(node)).split("\n")))


def end_column(node: libcst.CSTNode, start: int, indent: int) -> int:
    """Where it ends if it starts at that column, in a statement with that indent."""
    _, newline, last = readable(code_of(node)).rpartition("\n")
    return len(last) + (indent if newline else start)


def line_break(indent: str) -> libcst.ParenthesizedWhitespace:
    return libcst.ParenthesizedWhitespace(indent=True, last_line=libcst.SimpleWhitespace(indent))


def wrapped(node: Any, indent: str, unit: str, margin: int) -> Any:
    """The arguments of its longest call, moved to lines of their own.

    `indent` is that of its first line within the statement, and `margin` the width of the statement's.
    """
    if isinstance(node, libcst.Call) and node.args and 2 * width(node.func) <= width(node):
        return _hanging(node, indent + unit, unit, margin)
    if isinstance(node, libcst.Dict | libcst.List | libcst.Tuple) and len(node.elements) > 1:
        return _listed(node, indent + unit)
    names = [
        n
        for n in ("func", "value", "body", "left", "right")
        if isinstance(getattr(node, n, 0), libcst.BaseExpression)
    ]
    if not names:
        return node
    longest = max(names, key=lambda name: width(getattr(node, name)))
    return node.with_changes(**{longest: wrapped(getattr(node, longest), indent, unit, margin)})


def _hanging(call: libcst.Call, indent: str, unit: str, margin: int) -> libcst.Call:
    arguments: list[libcst.Arg] = []
    start = column = margin + len(indent)
    for argument in call.args:
        length = width(argument.with_changes(comma=libcst.Comma())) + 1
        if arguments and column + length > LINE_LENGTH:
            arguments[-1] = arguments[-1].with_changes(
                comma=libcst.Comma(whitespace_after=line_break(indent))
            )
            column = start
        column += length
        if column > LINE_LENGTH + 1:
            argument = argument.with_changes(value=wrapped(argument.value, indent, unit, margin))
        arguments.append(argument)
    return call.with_changes(args=arguments, whitespace_before_args=line_break(indent))


def filled(items: list[Any], start: int, indent: str, margin: int, column: int) -> list[Any]:
    """Items with a break before each one from `start` on that does not fit. `column` is where that begins."""
    items = list(items)
    for index in range(start, len(items)):
        length = width(items[index].with_changes(comma=libcst.Comma())) + 1
        if column + length > LINE_LENGTH:
            items[index - 1] = items[index - 1].with_changes(
                comma=libcst.Comma(whitespace_after=line_break(indent))
            )
            column = margin + len(indent)
        column += length
    return items


def _listed(display: Any, indent: str) -> Any:
    """Each member of a tuple, a list or a dict on a line of its own."""
    comma = libcst.Comma(whitespace_after=line_break(indent))
    elements = [
        *(element.with_changes(comma=comma) for element in display.elements[:-1]),
        display.elements[-1],
    ]
    if isinstance(display, libcst.Dict):
        return display.with_changes(elements=elements, lbrace=libcst.LeftCurlyBrace(line_break(indent)))
    if isinstance(display, libcst.List):
        return display.with_changes(elements=elements, lbracket=libcst.LeftSquareBracket(line_break(indent)))
    return libcst.Tuple(elements, [libcst.LeftParen(line_break(indent))], [libcst.RightParen()])
