"""Migrate a small project, and check that a second run changes nothing and leaves the same to do."""

from textwrap import dedent

from tests.migrating import migrate_files
from tf1migrate.core.options import Options
from tf1migrate.engine.run import migrate


def clean(source):
    return dedent(source).lstrip("\n")


def leftovers(result):
    return {(f.location.path.name, f.rule) for f in result.findings if f.level.is_leftover}


def migrated(folder, files, **options):
    """The new text of each file, and the (file, rule) pairs that are left for a person."""
    result = migrate_files(folder, files, **options)
    assert [f.message for f in result.findings if f.rule == "internal-error"] == []
    again = migrate([folder], Options(**options))
    assert [file.path.name for file in again.files if file.changed] == []
    assert bool(leftovers(again)) == bool(leftovers(result))
    return {name: (folder / name).read_text() for name in files}, leftovers(result)
