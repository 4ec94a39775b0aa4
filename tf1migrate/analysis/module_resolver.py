"""Find the file that an import names. Only paths matter, so it serves every version of a project."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

_NEVER_OURS = ("tensorflow", "numpy", "absl")


class ModuleResolver:
    def __init__(self, root: Path, paths: Iterable[Path]) -> None:
        self._root = root
        self._paths = list(paths)
        self._found: dict[tuple[str, str, int], Path | None] = {}
        self._ways: dict[tuple[str, str, int], list[Path]] = {}
        self._surroundings: dict[str, list[dict[str, Path]]] = {}

    def find(self, folder: Path, name: str, level: int = 0) -> Path | None:
        """The file, or the folder of a package without `__init__.py`, that an import in `folder` names."""
        key = (str(folder), name, level)  # equal paths are slow to compare
        if key not in self._found:
            self._found[key] = self._search(folder, name, level)
        return self._found[key]

    def along(self, folder: Path, name: str, level: int = 0) -> list[Path]:
        """What each start of a dotted name is, as far as they are the project's."""
        key = (str(folder), name, level)
        if key not in self._ways:
            start, dot, _ = name.rpartition(".")
            last = self.find(folder, name, level)
            self._ways[key] = (self.along(folder, start, level) if dot else []) + ([last] if last else [])
        return self._ways[key]

    def submodule(self, package: Path, name: str) -> Path | None:
        members = self._members.get(package)
        return members.get(name) if members else None

    def _search(self, folder: Path, name: str, level: int) -> Path | None:
        start, dot, last = name.rpartition(".")
        if dot:
            package = self.find(folder, start, level)
            return package and self.submodule(package, last)
        if level:
            home = [folder, *folder.parents][min(level - 1, len(folder.parents))]
            return self.submodule(home, name) if name else self.submodule(home.parent, home.name)
        if name in _NEVER_OURS:
            return None
        for members in self._around(folder):
            if name in members:
                return members[name]
        # Reached through sys.path or an installed layout: trust the name only if it is unique.
        matches = self._top_level.get(name, [])
        return matches[0] if len(matches) == 1 else None

    def _around(self, folder: Path) -> Iterable[dict[str, Path]]:
        """What each folder holds, from this one up to the one above the root."""
        if (key := str(folder)) not in self._surroundings:
            folders = [folder, *folder.parents][: len(folder.parts) - len(self._root.parts) + 2]
            self._surroundings[key] = list(filter(None, map(self._members.get, folders)))
        return self._surroundings[key]

    @cached_property
    def _members(self) -> dict[Path, dict[str, Path]]:
        """What each name stands for in a folder, which is also listed under its `__init__.py`."""
        members: dict[Path, dict[str, Path]] = defaultdict(dict)
        for path in self._paths:
            if path.suffix == ".py":
                members[path.parent][path.stem] = path
        folders = {path.parent for path in self._paths}
        folders |= {above for folder in folders for above in folder.parents}
        for folder in folders.difference(self._root.parents):
            if package := members[folder].get("__init__"):
                members[folder.parent][folder.name], members[package] = package, members[folder]
            else:
                members[folder.parent].setdefault(folder.name, folder)
        return dict(members)

    @cached_property
    def _top_level(self) -> dict[str, list[Path]]:
        names = defaultdict(list)
        for path in self._paths:
            stem = path.parent if path.name == "__init__.py" else path.with_suffix("")
            if path.suffix == ".py" and not self.submodule(stem.parent, "__init__"):
                names[stem.name].append(path)
        return names
