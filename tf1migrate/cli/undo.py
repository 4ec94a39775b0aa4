"""`tf1migrate undo`."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from pathlib import Path

import click

from tf1migrate.cli.console import Failure, show
from tf1migrate.report.words import count, printable
from tf1migrate.source import git, undoing
from tf1migrate.source.backups import BackupError
from tf1migrate.source.discovery import real_path, shown
from tf1migrate.source.undoing import Undone


@click.command(short_help="Put back what the last rewrite changed.")
@click.argument("path", required=False, type=click.Path(exists=True, path_type=Path))
def undo(path: Path | None) -> None:
    """Put back what the last rewrite changed under PATH, and remove the files that it made.

    PATH is the current project unless it is given. A file that was edited since is named, and kept.

    \b
    Exit status:
      0  all of it was put back
      1  some file was kept
      2  there is no rewrite to undo, or a file cannot be written
    """
    scope = real_path(path) if path else git.work_tree(Path.cwd()) or Path.cwd()
    try:
        undone = undoing.undo(scope)
    except BackupError as error:
        raise Failure(str(error)) from None
    if undone is None:
        raise Failure(f"there is no rewrite to undo in {scope}")
    show(map(printable, _account(undone)), err=True)
    sys.exit(2 if undone.errors else int(bool(undone.edited or undone.in_use)))


def _account(undone: Undone) -> Iterator[str]:
    yield from (f"put back {shown(path)}" for path in undone.restored)
    yield from (f"removed {shown(path)}" for path in undone.removed)
    yield from (f"kept {shown(path)}, which was edited or removed since" for path in undone.edited)
    yield from (f"kept {shown(path)}, which is still imported" for path in undone.in_use)
    yield from (f"The old content stays in {backup}" for backup in sorted(set(undone.edited.values())))
    yield from (f"error: {error}" for error in undone.errors)
    kept = len(undone.edited) + len(undone.in_use)
    yield f"Put back {count(len(undone.restored), 'file')}, removed {len(undone.removed)}, and kept {kept}."
