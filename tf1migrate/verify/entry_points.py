"""The programs of a project that a verification did not run."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.util import decode_source

from tf1migrate.analysis.modes import entry_points
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project
from tf1migrate.source.limits import room_to_recurse
from tf1migrate.verify.commands import Command
from tf1migrate.verify.scratch import Tree


def not_run(tree: Tree, commands: Iterable[Command]) -> list[str]:
    """The scripts and tests that load TensorFlow, and the notebooks, that no command starts."""
    modules = []
    for name, source in tree.sources.items():
        with suppress(SyntaxError, UnicodeError):
            modules.append(Module(tree.root / name, decode_source(source)))
    with room_to_recurse():
        found = entry_points(Project(tree.root, modules, frozenset()))
        # What does not parse, such as Python 2, may be a script too.
        found = found + [module for module in modules if module.names_tensorflow and not module.parses]
    names = {module.path.relative_to(tree.root).as_posix() for module in found}
    names |= {name for name in tree.files if name.endswith(".ipynb") and ".ipynb_checkpoints" not in name}
    return sorted(names - {file for command in commands for file in _started_by(command, tree)})


def _started_by(command: Command, tree: Tree) -> Iterator[str]:
    if command.words[0] != "-m":
        yield command.words[0]
        return
    path = command.words[1].replace(".", "/")
    for stem in (posixpath.join(command.cwd, path), path, path.removeprefix(f"{tree.root.name}/")):
        for file in map(posixpath.normpath, (f"{stem}.py", f"{stem}/__main__.py")):
            if file in tree.sources:
                yield file
                return
