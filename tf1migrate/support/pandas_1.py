"""What pandas had before release 2."""

from __future__ import annotations

from typing import Any

import pandas as pd

__all__ = ["append"]


def append(
    table: Any, other: Any, ignore_index: bool = False, verify_integrity: bool = False, sort: bool = False
) -> Any:
    """`table.append(other)`, for a DataFrame or a Series."""
    parts = list(other) if isinstance(other, (list, tuple)) else [other]
    if isinstance(table, pd.DataFrame) and not all(isinstance(part, pd.DataFrame) for part in parts):
        parts = [pd.DataFrame(parts)]  # they are rows
    if table.empty:  # so that its columns, which hold objects, do not decide the types
        joined = pd.concat(
            parts, ignore_index=ignore_index, verify_integrity=verify_integrity, sort=bool(sort)
        )
        if isinstance(table, pd.DataFrame):
            joined = joined.reindex(columns=table.columns.union(joined.columns, sort=bool(sort)))
        return joined
    return pd.concat(
        [table, *parts], ignore_index=ignore_index, verify_integrity=verify_integrity, sort=bool(sort)
    )
