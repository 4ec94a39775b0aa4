"""A migrated scratch copy of a project."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path

from tf1migrate.core.options import Options
from tf1migrate.engine.run import migrate
from tf1migrate.source.discovery import discover
from tf1migrate.verify.scratch import Copy, Tree


def migrated_copy(tree: Tree, folder: Path, options: Options) -> list[str]:
    """Returns the errors. The files are written plainly, since a scratch copy leaves nothing to undo."""
    Copy(tree, folder, links_large=True)
    result = migrate([folder], replace(options, exclude=_excluded(tree.root, options)))
    for file in result.files:
        if file.changed:
            file.path.parent.mkdir(parents=True, exist_ok=True)
            file.path.unlink(missing_ok=True)  # It may be a link to the user's file.
            file.path.write_bytes(file.after)
    return result.errors


def _excluded(root: Path, options: Options) -> tuple[str, ...]:
    """A pattern for each excluded file: the user's own may start from a folder that is not copied."""
    paths = discover([root], options.exclude)[0].excluded if options.exclude else ()
    names = (path.relative_to(root).as_posix() for path in sorted(paths) if path.is_relative_to(root))
    return tuple("/" + re.sub(r"[][*?\\ ]", r"\\\g<0>", name) for name in names)
