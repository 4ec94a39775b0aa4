"""`tf1migrate inspect`."""

from __future__ import annotations

import click

from tf1migrate.cli.console import ProgressBar, show
from tf1migrate.report.words import printable


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option("--limit", type=click.IntRange(min=1), metavar="N", help="Read at most N records in all.")
@click.option(
    "--output-format",
    type=click.Choice(["text", "json", "python"]),
    default="text",
    show_default=True,
    help="python prints only the code.",
)
def inspect(files: tuple[str, ...], limit: int | None, output_format: str) -> None:
    """Show what is in TFRecord files, and the TF2 code that reads them.

    Each FILE is a path or a glob pattern. The records may be Example or SequenceExample, and the files
    plain, GZIP or ZLIB. Of other messages it gives the sizes and the fields. TensorFlow is not needed.
    """
    # These import NumPy, which `tf1migrate --help` should not wait for.
    from tf1migrate.records import render, shards
    from tf1migrate.records.reading_code import reading_code
    from tf1migrate.records.survey import survey_files

    paths, unmatched = shards.expand(files)
    total, done = sum(path.stat().st_size for path in paths if path.is_file()), 0
    with ProgressBar() as progress:

        def advance(size: int) -> None:
            nonlocal done
            done += size
            progress("MB read", done // 10**6, max(total, done) // 10**6)

        survey = survey_files(paths, limit, advance)

    if output_format == "json":
        click.echo(render.as_json(survey))
    elif output_format == "python":
        click.echo((reading_code(survey) or "").encode(), nl=False)  # Source is UTF-8 in any locale.
    else:
        show(render.text_lines(survey))
    failed = [file for file in survey.files if file.error]
    show((f"{printable(pattern)}: no such file" for pattern in unmatched), err=True)
    show(map(render.error_message, failed), err=True)
    if unmatched or any(isinstance(file.error, OSError) for file in failed):
        raise SystemExit(2)
    raise SystemExit(1 if failed else 0)
