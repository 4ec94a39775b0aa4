"""Bring the project's requirements in line with the migrated code."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project, users_of
from tf1migrate.codemods.project.needed_packages import OLDEST, migrated_code, needed_packages
from tf1migrate.codemods.project.requirement_lines import (
    Line,
    allows_from,
    for_new_pythons,
    lines_of,
    named_versions,
    tf1_pins,
)
from tf1migrate.core.edits import Plan
from tf1migrate.core.findings import Finding, Level, Location
from tf1migrate.core.groups import joined
from tf1migrate.core.options import Options
from tf1migrate.core.rules import Rule
from tf1migrate.core.splices import Splice, insert, replace
from tf1migrate.source.side_files import includes, is_list

REQUIREMENTS = Rule(
    "requirements",
    "Pins of TensorFlow 1 are updated, and the packages that the migrated code needs are added.",
    "Migrated code does not run on TF1. Only requirements files are edited; other pins get a finding.",
    before="tensorflow-gpu==1.15.0",
    after="tensorflow>=2.16",
    recipe="Change each pin as its finding says, and install again.",
)

_VERSIONS = {"latest": ">=2.16", "2.15": "==2.15.*"}
_TENSORFLOW = ("tensorflow", "tensorflow-cpu", "tensorflow-gpu")

_Change = tuple[Splice | None, Finding]


def update_requirements(project: Project, options: Options) -> Iterator[Plan]:
    code = [project.modules[path] for path in sorted(migrated_code(project) & project.writable)]
    for path, changes in _changes(project, options.target) if code else ():
        findings = [finding for _, finding in changes]
        if path not in project.writable and findings:
            message = "{cause} does not fit the migrated code, and this run may not write it; add it to PATH"
            if user := next((module for module in code if _serves(project, path, module)), None):
                finding = REQUIREMENTS.finding(
                    Level.REVIEW, Location(user.path), message, findings[0].location
                )
                yield Plan(REQUIREMENTS.name, findings=[finding])
        elif findings:
            yield Plan(REQUIREMENTS.name, {path: [edit for edit, _ in changes if edit]}, findings)


def _changes(project: Project, target: str) -> Iterator[tuple[Path, list[_Change]]]:
    lists = {path: text for path, text in project.side_files.items() if is_list(path)}
    linked = (
        frozenset([path, *(include.path for include in includes(path, text) if include.path in lists)])
        for path, text in lists.items()
    )
    for paths in joined(linked):
        family = _Family(project, {path: lists[path] for path in sorted(paths)}, target)
        yield from ((path, list(family.changes(path))) for path in family.texts)
    setups = {path: module.text for path, module in project.modules.items() if path.name == "setup.py"}
    for path, text in sorted((project.side_files | setups).items()):
        if path not in lists and (offsets := list(tf1_pins(text))):
            extra = _extra_packages(project, path, target)
            message = f"this pins TensorFlow 1; change it to tensorflow{_VERSIONS[target]}"
            message += f", and install {_listed(extra)} too" if extra else ""
            yield path, [(None, _finding(path, text, offset, message)) for offset in offsets]


class _Family:
    """Files that include one another with `-r` or `-c`, and so are installed together."""

    def __init__(self, project: Project, texts: dict[Path, str], target: str) -> None:
        self.texts, self.target = texts, target
        self.lines = {path: list(lines_of(text)) for path, text in texts.items()}
        self.includes = {path: includes(path, text) for path, text in texts.items()}
        every = [line for lines in self.lines.values() for line in lines]
        self.tensorflow = [line for line in every if line.name in _TENSORFLOW]
        # Projects on standalone Keras often leave the backend unnamed.
        self.anchors = _TENSORFLOW if self.tensorflow else ("keras",)
        self.is_anchored = any(line.name in self.anchors for line in every)
        self.extra = {
            path: _extra_packages(project, path, target) if self.is_anchored else set() for path in texts
        }
        self.has_tf_keras = "tf-keras" in {line.name for line in every}.union(*self.extra.values())
        self.keeps_older_tf2 = any(
            line.versions and not self._is_outdated(line) and not allows_from(line.versions, "2.16")
            for line in self.tensorflow
            if target == "latest"
        )

    def changes(self, path: Path) -> Iterator[_Change]:
        text, lines = self.texts[path], self.lines[path]
        is_hashed = any(line.is_hashed for line in lines)

        def change(at: Line, edit: Splice, verb: str, what: str) -> _Change:
            if is_hashed:
                return None, _finding(path, text, at.span.start, f"compile this file again, with {what}")
            return edit, _finding(path, text, at.span.start, f"{verb} {what}", Level.MIGRATED)

        for line in lines if self.is_anchored else ():
            if line.name in _TENSORFLOW and line.versions is None:
                message = (
                    f"the release that this installs cannot be told; it must be {_VERSIONS[self.target]}"
                )
                yield None, _finding(path, text, line.span.start, message)
            elif new := self._new_line(line):
                yield change(line, replace(line.span, new), "now", new)
        anchor = next((line for line in lines if line.name in self.anchors), None)
        if anchor and not self._is_constraints(path) and (extra := self.extra[path] - self._installed(path)):
            added = "".join(f"{package}\n" for package in sorted(extra))
            yield change(anchor, insert(len(text), added), "added", _listed(extra))
        for include in () if self.tensorflow else self.includes[path]:
            if include.path not in self.texts:
                message = "the file that this includes was not read; see that it does not pin TensorFlow 1"
                yield None, _finding(path, text, include.offset, message)

    def _new_line(self, line: Line) -> str | None:
        marker = line.marker
        if line.name in _TENSORFLOW:
            if not self._is_outdated(line):
                return None
            # tf-keras requires `tensorflow`, whose files would overwrite those of tensorflow-cpu.
            name = (
                "tensorflow-cpu" if line.name == "tensorflow-cpu" and not self.has_tf_keras else "tensorflow"
            )
            new = name + _VERSIONS[self.target]
            if not any(other.marker and not self._is_outdated(other) for other in self.tensorflow):
                marker = for_new_pythons(marker)
        else:
            oldest = OLDEST[self.target].get(line.name)
            if not oldest or not line.versions or self.keeps_older_tf2 or allows_from(line.versions, oldest):
                return None
            new = f"{line.name}>={oldest}"
        return f"{new}; {marker}" if marker else new

    def _is_outdated(self, line: Line) -> bool:
        """`tensorflow-gpu` ended with 2.11: the plain package has the GPU support since."""
        if (versions := line.versions) is None:
            return False
        if line.name == "tensorflow-gpu" or (line.name == "tensorflow-cpu" and self.has_tf_keras):
            return True
        if self.target != "latest":
            return not allows_from(versions, "2.15") or allows_from(versions, "2.16")
        names_tf1 = any(version.major < 2 for version in named_versions(versions))
        return names_tf1 or not allows_from(versions, "2.16" if self.has_tf_keras else "2")

    def _is_constraints(self, path: Path) -> bool:
        """A name in such a file installs nothing."""
        uses = [one for some in self.includes.values() for one in some if one.path == path]
        return all(one.is_constraint for one in uses) if uses else "constraints" in path.name.lower()

    def _installed(self, path: Path) -> set[str]:
        reached = [path]
        for one in reached:
            required = (include.path for include in self.includes[one] if not include.is_constraint)
            reached += [other for other in required if other in self.texts and other not in reached]
        return {line.name for one in reached for line in self.lines[one]}


def _serves(project: Project, path: Path, module: Module) -> bool:
    """Whether a requirements file is for this module: it is in the file's folder, or imported from there.

    A folder with no TensorFlow code, such as `docker/` or `requirements/`, stands for the one above it.
    """
    folders = project.fact(_serves, lambda: {f for code in migrated_code(project) for f in code.parents})
    folder = next((folder for folder in path.parents if folder in folders), project.root)
    return folder in module.path.parents or any(
        folder in user.path.parents for user in users_of(project, module)
    )


def _extra_packages(project: Project, path: Path, target: str) -> set[str]:
    return {package for package, module in needed_packages(project, target) if _serves(project, path, module)}


def _listed(packages: set[str]) -> str:
    *first, last = sorted(packages)
    return f"{', '.join(first)} and {last}" if first else last


def _finding(path: Path, text: str, offset: int, message: str, level: Level = Level.REVIEW) -> Finding:
    place = Location(path, text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset))
    return REQUIREMENTS.finding(level, place, message)
