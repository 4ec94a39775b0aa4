"""Migrate under the settings that the files' own project holds."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from tf1migrate.core.options import Options
from tf1migrate.core.result import Result, merged
from tf1migrate.engine.run import migrate
from tf1migrate.engine.workspace import Decide
from tf1migrate.settings import SettingsError, options_for
from tf1migrate.source.discovery import real_path

UNNAMED = "stdin.py"


def migrate_paths(
    paths: Sequence[Path],
    flags: Mapping[str, object],
    decide: Decide | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Result:
    """Paths with the same settings are migrated together. The other arguments are those of `migrate`."""
    given = set(map(real_path, paths))
    groups: dict[Options, list[Path]] = defaultdict(list)
    for path in map(real_path, paths):
        outermost = next((folder for folder in reversed(path.parents) if folder in given), path)
        groups[options_for(outermost, flags)].append(path)
    return merged([migrate(groups[options], options, decide=decide, progress=progress) for options in groups])


def migrate_bytes(data: bytes, filename: Path | None, flags: Mapping[str, object]) -> tuple[Result, Path]:
    """Migrate `data` as if it were saved as `filename`, or else as a project of its own.

    Returns the result, and the folder that its paths should be shown from.
    """
    if filename is not None:
        if os.path.isdir(filename):
            raise SettingsError(f"{filename} is a folder; give the name of the file that the code stands for")
        options = replace(options_for(filename, flags), adds_files=False)
        return migrate([filename], options, overrides={filename: data}), Path.cwd()
    import tempfile

    options = replace(options_for(Path.cwd(), flags), adds_files=False)
    with tempfile.TemporaryDirectory() as name:
        path = Path(name).resolve() / UNNAMED
        return migrate([path], options, overrides={path: data}), path.parent
