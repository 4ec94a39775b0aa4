"""A result as JSON, SARIF or GitHub annotations. docs/ci.md describes each."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import quote

from tf1migrate import __version__
from tf1migrate.codemods import all_rules
from tf1migrate.core.findings import Finding, Level, Location
from tf1migrate.core.programs import Program
from tf1migrate.core.result import Result
from tf1migrate.report import tally
from tf1migrate.report.cells import file_line, stored_cells
from tf1migrate.report.words import message, printable, relative, verdict

FORMAT_VERSION = 1
SARIF_LIMIT = 25_000  # GitHub refuses a run with more results
_SARIF_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_SARIF_LEVELS = {Level.BLOCKED: "error", Level.COMPAT: "warning", Level.REVIEW: "warning"}
_SARIF_ORDER = (Level.BLOCKED, Level.REVIEW, Level.REPAIRED, Level.COMPAT, Level.MIGRATED)


def as_json(result: Result, base: Path) -> str:
    def place(location: Location) -> dict[str, Any]:
        path = relative(location.path, base)
        return {"path": path, "cell": location.cell, "line": location.line, "column": location.column}

    def entry(finding: Finding) -> dict[str, Any]:
        return {
            "rule": finding.rule,
            "level": finding.level.label,
            **place(finding.location),
            "message": message(finding, base),
            "topic": finding.topic or None,
            "cause": finding.cause and place(finding.cause),
        }

    def verdict_of(program: Program) -> dict[str, Any]:
        causes = [
            entry(cause.finding)
            | {
                "level": cause.level.label,
                "unless": cause.unless or None,
                "places": cause.places,
                "listed": cause.is_listed,
            }
            for cause in program.causes
        ]
        return {
            "path": relative(program.path, base),
            "verdict": program.verdict.label,
            "install": program.install,
            "checkpoints_load": program.checkpoints_load,
            "causes": causes,
        }

    return _dumps(
        {
            "format_version": FORMAT_VERSION,
            "tool_version": __version__,
            "written": result.written,
            "exit_status": result.exit_status,
            "summary": {
                "files": len(result.files),
                "files_changed": sum(file.changed for file in result.files),
                "verdicts": tally.labelled(tally.verdict_counts(result)),
                "findings": tally.labelled(tally.finding_counts(result)),
            },
            "programs": list(map(verdict_of, result.programs)),
            "files": [
                {
                    "path": relative(file.path, base),
                    "changed": file.changed,
                    "new": file.is_new,
                    "verdict": verdict(file),
                }
                for file in result.files
            ],
            "findings": list(map(entry, result.findings)),
            "warnings": result.warnings,
            "errors": result.errors,
        }
    )


def as_sarif(result: Result, base: Path) -> str:
    region_of = _regions(result)

    def place(location: Location) -> dict[str, Any]:
        uri = quote(os.fsencode(relative(location.path, base)))
        artifact = {"uri": uri, "uriBaseId": "SRCROOT"}
        return {"physicalLocation": {"artifactLocation": artifact, "region": region_of(location)}}

    def entry(finding: Finding) -> dict[str, Any]:
        return {
            "ruleId": finding.rule,
            "level": _SARIF_LEVELS.get(finding.level, "note"),
            "message": {"text": _standalone(finding, base)},
            "locations": [place(finding.location)],
            "relatedLocations": [place(finding.cause)] if finding.cause else [],
            "properties": {"level": finding.level.label},
        }

    findings = _for_ci(result)
    if len(findings) > SARIF_LIMIT:
        findings = sorted(findings, key=lambda finding: _SARIF_ORDER.index(finding.level))[:SARIF_LIMIT]
    warnings = dict.fromkeys([*result.warnings, *sarif_cut(result)])
    used = {finding.rule for finding in findings}
    rules = [
        {
            "id": rule.name,
            "shortDescription": {"text": rule.summary},
            "fullDescription": {"text": rule.why},
            "help": {"text": rule.recipe or rule.why},
        }
        for rule in all_rules().values()
        if rule.name in used
    ]
    notifications = [
        {"level": level, "message": {"text": text}}
        for level, texts in (("error", result.errors), ("warning", warnings))
        for text in texts
    ]
    run = {
        "tool": {"driver": {"name": "tf1migrate", "version": __version__, "rules": rules}},
        "invocations": [
            {"executionSuccessful": not result.errors, "toolExecutionNotifications": notifications}
        ],
        "originalUriBaseIds": {"SRCROOT": {"uri": f"{base.as_uri().removesuffix('/')}/"}},
        "columnKind": "unicodeCodePoints",
        "results": [entry(finding) for finding in findings],
    }
    return _dumps({"$schema": _SARIF_SCHEMA, "version": "2.1.0", "runs": [run]})


def sarif_cut(result: Result) -> list[str]:
    """The warning that SARIF leaves findings out, if it does."""
    if (total := len(_for_ci(result))) <= SARIF_LIMIT:
        return []
    kept = f"SARIF holds the {SARIF_LIMIT:,} most pressing of {total:,} findings"
    return [f"{kept}, since GitHub takes no more; --output-format json has them all"]


def as_github(result: Result, base: Path) -> str:
    region_of = _regions(result)
    lines = []
    for finding in _for_ci(result):
        region = region_of(finding.location)
        fields = {
            "file": relative(finding.location.path, base),
            "line": region["startLine"],
            "col": region["startColumn"],
            "title": f"tf1migrate {finding.rule} ({finding.level.label})",
        }
        properties = ",".join(f"{key}={_escaped(str(value), ':,')}" for key, value in fields.items())
        command = _SARIF_LEVELS.get(finding.level, "notice")
        lines.append(f"::{command} {properties}::{_escaped(_standalone(finding, base))}\n")
    return "".join([*lines, *(f"::error title=tf1migrate::{_escaped(error)}\n" for error in result.errors)])


FORMATS: dict[str, Callable[[Result, Path], str]] = {"json": as_json, "sarif": as_sarif, "github": as_github}


def _for_ci(result: Result) -> list[Finding]:
    """A plain migration is worth an annotation only while it is still to be made."""
    return [finding for finding in result.findings if finding.level > Level.MIGRATED or not result.written]


def _regions(result: Result) -> Callable[[Location], dict[str, int]]:
    """Gives a place as a line and column of the file on disk, which for a notebook is JSON."""
    cells = {
        file.path: stored_cells(file.path, file.after if result.written else file.before)
        for file in result.files
        if file.findings
    }
    return lambda place: {
        "startLine": file_line(place, cells.get(place.path, {})),
        "startColumn": place.column if place.cell is None else 1,
    }


def _standalone(finding: Finding, base: Path) -> str:
    at = finding.location
    return ("" if at.cell is None else f"cell {at.cell}, line {at.line}: ") + message(finding, base)


def _escaped(text: str, also: str = "") -> str:
    return printable(text.translate({ord(char): f"%{ord(char):02X}" for char in f"%\r\n{also}"}))


def _dumps(document: object) -> str:
    return json.dumps(document, indent=2) + "\n"
