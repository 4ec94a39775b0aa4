"""What libcst need not do for our transformers. It builds each node anew whose children it visits."""

from __future__ import annotations

from functools import cache

import libcst

_LEAVES = (
    libcst.Name,
    libcst.BaseParenthesizableWhitespace,
    libcst.TrailingWhitespace,
    libcst.BaseBinaryOp,
    libcst.BaseBooleanOp,
    libcst.BaseCompOp,
    libcst.AssignEqual,
    libcst.Comma,
    libcst.Dot,
    libcst.LeftParen,
    libcst.RightParen,
    libcst.LeftSquareBracket,
    libcst.RightSquareBracket,
)


@cache
def holds_code(kind: type, *other_leaves: type) -> bool:
    return not issubclass(kind, (*_LEAVES, *other_leaves))


class Transformer(libcst.CSTTransformer):
    """Has only `on_visit` and `on_leave`, so no method is looked up for each field of each node."""

    def on_visit_attribute(self, node: libcst.CSTNode, attribute: str) -> None:
        pass

    def on_leave_attribute(self, original_node: libcst.CSTNode, attribute: str) -> None:
        pass
