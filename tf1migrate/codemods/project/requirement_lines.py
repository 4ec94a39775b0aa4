"""The requirements in a file of pip's format, and the pins of TensorFlow in any other text.

https://pip.pypa.io/en/stable/reference/requirements-file-format/
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import unquote

from packaging.markers import Marker
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name, parse_wheel_filename
from packaging.version import Version

from tf1migrate.core.splices import Span

_LOGICAL_LINE = re.compile(r"(?m)^[ \t]*(?:#.*|((?:.*\\\n)*.*))")
_AFTER_REQUIREMENT = re.compile(r"(?:\s|\\\n)+(?:#|--[a-z])")
_URL = re.compile(r"(?:-e\s+|--editable[\s=]+)?(?:([\w.-]+)\s*(?:\[[^]]*])?\s*@\s*)?(\S*(?:/|\.whl)\S*)")
_PIN_IN_TEXT = re.compile(
    r"""(?ix) \btensorflow (?:[-_][gc]pu)? (?:\[\w*])?
    (?: (?:/tensorflow:|-) (?P<release>\d+\.\d+)
      | ["']? [ \t]* (?:=[ \t]* (?:\{[^}\n]*version[ \t]*=[ \t]*)? ["'] | \(?) [ \t]*
        (?P<versions> (?: [<>=!~^]{0,3} [ \t]* \d[\w.*+-]* (?:[ \t]*,[ \t]*)? )+ ) )"""
)
_NEW_PYTHONS = ("3.10", "3.99")


class Line(NamedTuple):
    span: Span  # without its comment and options
    name: str
    versions: SpecifierSet | None  # None if they cannot be told, as for a branch of a repository
    marker: str = ""
    is_hashed: bool = False


def lines_of(text: str) -> Iterator[Line]:
    for found in _LOGICAL_LINE.finditer(text):
        if found[1]:
            written = _AFTER_REQUIREMENT.split(found[1])[0].rstrip()
            requirement, _, marker = written.replace("\\\n", "").partition(";")
            if parsed := _parsed(requirement.strip()):
                span = Span(found.start(1), found.start(1) + len(written))
                yield Line(
                    span, canonicalize_name(parsed[0]), parsed[1], marker.strip(), "--hash" in found[1]
                )


def _parsed(text: str) -> tuple[str, SpecifierSet | None] | None:
    if url := _URL.fullmatch(text):
        with suppress(ValueError):
            name, version, *_ = parse_wheel_filename(re.split("[?#]", unquote(url[2]))[0].rpartition("/")[2])
            return name, SpecifierSet(f"=={version}")
        egg = re.search(r"[#&]egg=([\w.-]+)", text)
        return (url[1], None) if url[1] else (egg[1], None) if egg else None
    with suppress(ValueError):
        requirement = Requirement(text)
        return requirement.name, requirement.specifier
    loose = re.match(r"(\w[\w.-]*)(.*)", text)
    return (loose[1], _loosely(loose[2])) if loose else None


def _loosely(text: str) -> SpecifierSet | None:
    """Versions as conda, Poetry or an old pip took them: `=1.13`, `^1.15`, `>=1.4.*`."""
    spelled = {"": "==", "=": "==", "^": "==", "~": "=="}
    clauses = re.findall(r"([<>=!~^]*)\s*(\d+(?:\.\d+)*)[\w.*+-]*", text)
    with suppress(ValueError):
        if clauses:
            return SpecifierSet(",".join(spelled.get(sign, sign) + number for sign, number in clauses))
    return None


def tf1_pins(text: str) -> Iterator[int]:
    """The offsets at which a script or a configuration asks for a TensorFlow before 2.0."""
    for pin in _PIN_IN_TEXT.finditer(text):
        before = text[text.rfind("\n", 0, pin.start()) + 1 : pin.start()]
        versions = _loosely(pin["release"] or pin["versions"])
        is_prose = re.fullmatch(r"[\w-]+[ \t(]+[\d.]+", pin[0]) is not None
        if "#" not in before and not is_prose and versions and not allows_from(versions, "2"):
            yield pin.start()


def installs_tf1(script: str) -> list[int]:
    """The lines, from 1, of a shell script that install it."""
    joined = script.replace("\\\n", "  ")
    pins = (at for at in tf1_pins(joined) if re.search(r"\b(install|add|create)\b.*\Z", joined[:at]))
    return sorted({script.count("\n", 0, at) + 1 for at in pins})


def named_versions(versions: SpecifierSet) -> Iterator[Version]:
    for clause in versions:
        with suppress(ValueError):
            if clause.operator != "!=":
                yield Version(clause.version.removesuffix(".*"))


def allows_from(versions: SpecifierSet, oldest: str) -> bool:
    """Whether that release or a later one fits. If one does, so does one at or just after a bound."""
    bounds = [Version(oldest), *named_versions(versions)]
    candidates = [*bounds, *(Version(f"{bound.base_version}.0.0.1") for bound in bounds), Version("9999")]
    return any(one >= Version(oldest) and versions.contains(one, prereleases=True) for one in candidates)


def for_new_pythons(marker: str) -> str:
    """The marker, less what would keep it from applying on a current Python."""
    clauses = [marker] if re.search(r"\bor\b|\(", marker) else re.split(r"\s+and\s+", marker)
    return " and ".join(clause for clause in clauses if not _rules_out_new_pythons(clause))


def _rules_out_new_pythons(clause: str) -> bool:
    if not re.search(r"python(_full)?_version", clause):
        return False
    with suppress(ValueError):
        if not re.search(r"platform|os_name", clause):  # or the answer would depend on this machine
            pythons = ({"python_version": one, "python_full_version": f"{one}.0"} for one in _NEW_PYTHONS)
            return not all(map(Marker(clause).evaluate, pythons))
    return True
