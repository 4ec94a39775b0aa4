"""Bring the project's requirements in line with the migrated code.

https://pip.pypa.io/en/stable/reference/requirements-file-format/
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from tf1migrate.analysis.callgraph.parts import Need, parts
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project
from tf1migrate.analysis.tf_references import Route, imported_names, mentions, tensorflow_modules
from tf1migrate.codemods.project.runtime_flags import KERAS_SETTING
from tf1migrate.core.edits import Plan
from tf1migrate.core.findings import Finding, Level, Location
from tf1migrate.core.options import Options
from tf1migrate.core.rules import Rule
from tf1migrate.core.splices import Span, Splice, insert, replace

REQUIREMENTS = Rule(
    "requirements",
    "Pins of TensorFlow 1 are updated, and the packages that the migrated code needs are added.",
    "Migrated code does not run on TF1. Only requirements files are edited; other pins get a finding.",
    before="tensorflow-gpu==1.15.0",
    after="tensorflow>=2.16",
    recipe="Change each pin as its finding says, and install again.",
)

_PINS = {"latest": "tensorflow>=2.16", "2.15": "tensorflow==2.15.*"}
_DISTRIBUTIONS = {"tf_slim": "tf-slim", "tf_keras": "tf-keras"}  # of what support modules import
_VERSIONS = r"(?:[<>=!~]={0,2}[ \t]*[\w.*]+(?:[ \t]*,[ \t]*)?)*"
_REQUIREMENT = re.compile(
    rf"(?im)^[ \t]*(tensorflow(?:[-_](gpu|cpu))?(?:\[[^]]*])?[ \t]*({_VERSIONS}))(?=[\s;#]|$)"
)
_OTHER_PIN = re.compile(
    r"""(?ix) \btensorflow (?:[-_][gc]pu)? ["']? [ \t]* (?:=[ \t]*["'])?
    (?: (?:==?|~=|<=?|\^|/tensorflow:) [ \t]* [01]\.\d
      | (?:>=?[ \t]*[\d.]+[ \t]*,[ \t]*)? <[ \t]* (?:1\.\d|2(?![.\d]*[1-9])) )"""
)
# The oldest release of each of TensorFlow's own dependencies that TF 2.15 installs with.
_OLDEST = {
    "absl-py": (1, 0),
    "gast": (0, 2, 1),
    "grpcio": (1, 24, 3),
    "keras": (2, 15),
    "numpy": (1, 23, 5),
    "protobuf": (3, 20, 3),
    "tensorboard": (2, 15),
    "tensorflow-estimator": (2, 15),
}
_EXACT_PIN = re.compile(r"(?m)^[ \t]*([\w-]+)[ \t]*(?:==|~=|<=)[ \t]*(\d+(?:\.\d+)*)")


def update_requirements(project: Project, options: Options) -> Iterator[Plan]:
    code = sorted(
        (m for m in tensorflow_modules(project) if m.path in project.writable), key=lambda m: m.path
    )
    setups = {path: module.text for path, module in project.modules.items() if path.name == "setup.py"}
    for path, text in sorted((project.side_files | setups).items()) if code else ():
        if path.suffix in (".txt", ".in"):
            edits, findings = _edit(project, path, text, options.target)
        else:
            edits, findings = [], list(_report_pins(path, text, options.target))
        if path not in project.writable and findings:
            message = "{cause} does not fit the migrated code, and this run may not write it; add it to PATH"
            if user := next((module for module in code if _serves(project, path, module)), None):
                finding = REQUIREMENTS.finding(
                    Level.REVIEW, Location(user.path), message, findings[0].location
                )
                yield Plan(REQUIREMENTS.name, findings=[finding])
        elif findings:
            yield Plan(REQUIREMENTS.name, {path: edits}, findings)


def _serves(project: Project, path: Path, module: Module) -> bool:
    """Whether a requirements file is for this module: it is in the file's folder, or imported from there.

    A folder with no TensorFlow code, such as `docker/` or `requirements/`, stands for the one above it.
    """
    folders = project.fact(_serves, lambda: {f for m in tensorflow_modules(project) for f in m.path.parents})
    folder = next((folder for folder in path.parents if folder in folders), project.root)
    return folder in module.path.parents or any(
        folder in user.path.parents for user in project.closure([module], project.importers)
    )


def _edit(project: Project, path: Path, text: str, target: str) -> tuple[list[Splice], list[Finding]]:
    edits, findings = [], []
    lines = list(_REQUIREMENT.finditer(text))
    for line in lines:
        if _is_outdated(line[3], line[2], target):
            pin = _PINS[target].replace("tensorflow", "tensorflow-cpu" if line[2] == "cpu" else "tensorflow")
            if "--hash" in text:
                findings.append(_finding(path, text, line, f"compile this file again, with {pin}"))
                continue
            start = line.start(1)
            edits.append(replace(Span(start, start + len(line[1].rstrip())), pin))
            findings.append(_finding(path, text, line, f"now {pin}", Level.MIGRATED))
    if not lines:
        return [], []
    listed = {name.lower().replace("_", "-") for name in re.findall(r"(?m)^[ \t]*([\w-]+)", text)}
    if (extra := sorted(_extra_packages(project, path, target) - listed)) and "--hash" not in text:
        edits.append(insert(len(text), "".join(f"{package}\n" for package in extra)))
        findings.append(_finding(path, text, lines[0], f"added {' and '.join(extra)}", Level.MIGRATED))
    return edits, [*findings, *_report_conflicts(path, text, target)]


def _report_conflicts(path: Path, text: str, target: str) -> Iterator[Finding]:
    for pin in _EXACT_PIN.finditer(text):
        oldest = _OLDEST.get(pin[1].lower().replace("_", "-"), ())
        version = tuple(map(int, pin[2].split(".")))
        if version < oldest[: len(version)]:
            message = f"{pin[1]} {pin[2]} is too old for {_PINS[target]}; drop the pin, or raise it"
            yield _finding(path, text, pin, message)


def _is_outdated(specifier: str, variant: str | None, target: str) -> bool:
    """`tensorflow-gpu` ended with 2.11: the plain package has the GPU support since."""
    if (variant or "").lower() == "gpu" or re.search(r"(?<![\d.])[01]\.|<\s*2(?![.\d]*[1-9])", specifier):
        return True
    return target != "latest" and not re.search(r"[=~]=\s*2\.15|<\s*2\.16", specifier)


def _extra_packages(project: Project, path: Path, target: str) -> set[str]:
    needs = project.fact(_extra_packages, lambda: list(_needs(project, target)))
    return {package for package, module in needs if _serves(project, path, module)}


def _needs(project: Project, target: str) -> Iterator[tuple[str, Module]]:
    for module in tensorflow_modules(project):
        if "tf_slim" in module.text and any(name.route is Route.SLIM for _, name in imported_names(module)):
            yield "tf-slim", module
        used = (m.name.support for m in mentions(project, module) if m.name.route is Route.SUPPORT)
        for package in {package for source, _ in filter(None, used) for package in source.packages}:
            if package in _DISTRIBUTIONS and (target == "latest" or package != "tf_keras"):
                yield _DISTRIBUTIONS[package], module
        if target == "latest" and any(Need.KERAS_2 in p.needs for p in parts(project, module).values()):
            yield "tf-keras", module
    if target == "latest":
        yield from (("tf-keras", m) for m in project.modules.values() if KERAS_SETTING in m.text)


def _report_pins(path: Path, text: str, target: str) -> Iterator[Finding]:
    for pin in _OTHER_PIN.finditer(text):
        if "#" not in text[text.rfind("\n", 0, pin.start()) + 1 : pin.start()]:
            yield _finding(path, text, pin, f"this pins TensorFlow 1; change it to {_PINS[target]}")


def _finding(path: Path, text: str, at: re.Match[str], message: str, level: Level = Level.REVIEW) -> Finding:
    start = at.start() + len(at[0]) - len(at[0].lstrip())
    place = Location(path, text.count("\n", 0, start) + 1, start - text.rfind("\n", 0, start))
    return REQUIREMENTS.finding(level, place, message)
