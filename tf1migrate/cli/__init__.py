"""The command line."""

from __future__ import annotations

from pathlib import Path

import click

from tf1migrate.core.options import Options
from tf1migrate.engine.run import migrate, write


@click.group()
def main() -> None:
    """Move TensorFlow 1 code to native TensorFlow 2."""


@main.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
def rewrite(paths: tuple[Path, ...]) -> None:
    """Migrate files and folders in place."""
    result = migrate(paths, Options())
    write(result)
    for finding in result.findings:
        if finding.level.is_leftover:
            click.echo(
                f"{finding.location.path}:{finding.location.line}: {finding.rule} {finding.message}", err=True
            )
    raise SystemExit(result.exit_status)
