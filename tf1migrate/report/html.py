"""Self-contained HTML pages. Templates escape every value, so source text stays text."""

from __future__ import annotations

from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from tf1migrate import __version__
from tf1migrate.core.findings import Level
from tf1migrate.core.result import Result
from tf1migrate.report import programs, side_by_side, tally, text, words


def page(result: Result, base: Path, title: str) -> bytes:
    files = [file for file in result.files if file.changed or file.findings]
    files.sort(key=lambda file: (file.is_support, -(file.verdict or 0)))
    return render(
        "report.html",
        title=title,
        base=base,
        result=result,
        headline=text.headline(result),
        files=[(file, side_by_side.hunks(file)) for file in files],
        anchors={file.path: f"file-{number}" for number, file in enumerate(files, 1)},
        rules=sorted({finding.rule for finding in result.findings}),
        tally=tally,
        programs=programs,
        programs_title=text.programs_title(result),
    )


def render(template: str, **values: object) -> bytes:
    environment = Environment(
        loader=PackageLoader("tf1migrate.report"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_printable,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        words=words, levels=list(Level), quiet=(Level.MIGRATED, Level.COMPAT), version=__version__
    )
    return environment.get_template(template).render(values).encode()


def _printable(value: object) -> object:
    # Markup, which macros return, is a subclass of str and has been through here already.
    return "\n".join(map(words.printable, value.split("\n"))) if type(value) is str else value
