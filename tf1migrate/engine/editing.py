"""Make one stage's edits to one file, and check the result. A pure function, so `--jobs` can map it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from tf1migrate.analysis.module import Module
from tf1migrate.core.edits import Edit
from tf1migrate.core.splices import Splice, render
from tf1migrate.engine.checks import check_step
from tf1migrate.engine.history import gaps_of
from tf1migrate.source.limits import room_to_recurse
from tf1migrate.source.lines import Gap


class Edited(NamedTuple):
    module: Module
    gaps: list[Gap]


def edited(old: Module, edits: Sequence[Edit | Splice], is_python: bool) -> Edited | Exception:
    """The new version, or why it is refused."""
    try:
        with room_to_recurse():
            splices = [edit for edit in edits if isinstance(edit, Splice)]
            untouched: Counter[str] = Counter()
            if of_nodes := [edit for edit in edits if isinstance(edit, Edit)]:
                from tf1migrate.cst.apply import as_splices  # libcst is slow to import

                made, untouched = as_splices(old.text, old.tree, of_nodes)
                splices += made
            new = Module(old.path, render(old.text, splices))
            if is_python and new.text != old.text:
                check_step(old, new, untouched)
            return Edited(new, gaps_of(old.text, new.text, splices))
    except Exception as error:
        return error
