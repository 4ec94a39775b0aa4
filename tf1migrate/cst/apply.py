"""Make a file's edits, and put the statements that they changed back into its text."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate

from tf1migrate.core.edits import Edit, Remark, Remove, Replace, Unwrap, address
from tf1migrate.core.splices import Span, Splice, insert
from tf1migrate.cst.fragments import SourceText, merged
from tf1migrate.cst.ledger import Ledger
from tf1migrate.cst.transformer import Editor


def as_splices(text: str, tree: ast.Module, edits: Sequence[Edit]) -> tuple[list[Splice], Counter[str]]:
    """The new text of each run of lines that changes, and the dumps of the statements in them that must not.

    `tree` is the text's, and linked.
    """
    source = SourceText(text, tree)
    ledger = Ledger(tree, [edit for edit in dict.fromkeys(edits) if not isinstance(edit, Remark)])
    editor = Editor(source, ledger)
    fragments = merged(source.around(node, ledger.changes_lines(node)) for node in ledger.targets)
    starts = [0, 0, *accumulate(len(line) + 1 for line in source.lines[1:])]
    splices = [
        Splice(Span(starts[f.first], min(starts[f.last + 1], len(text))), (editor.rewritten(f),))
        for f in fragments
    ]
    ledger.check_all_made()
    for remark in (edit for edit in edits if isinstance(edit, Remark)):
        line = remark.at.start[0]
        splices.append(insert(starts[line] + len(source.lines[line].rstrip()), remark.code))
    pending = [
        statement for fragment in fragments if not fragment.is_header for statement in fragment.statements
    ]
    untouched: Counter[str] = Counter()
    holes = {at for edit in edits for at in edit.holes}
    for node in pending:
        if node not in ledger.on_path:
            untouched[ast.dump(node)] += 1
        elif ledger.edits_of(node, Replace, Remove):
            pending += [
                s
                for s in ast.walk(node)
                if isinstance(s, ast.stmt)
                and s is not node
                and address(s) in holes
                and s not in ledger.on_path
            ]
        else:
            pending += node.body if ledger.edits_of(node, Unwrap) else _inner_statements(node)  # type: ignore[attr-defined]
    return splices, untouched


def _inner_statements(node: ast.AST) -> list[ast.stmt]:
    children = [
        c for c in ast.iter_child_nodes(node) if isinstance(c, ast.stmt | ast.ExceptHandler | ast.match_case)
    ]
    return [s for child in children for s in ([child] if isinstance(child, ast.stmt) else child.body)]
