"""Helpers that the tests share."""

from textwrap import dedent

from tf1migrate.core.options import Options
from tf1migrate.engine.run import migrate, write


def migrate_files(folder, files, **options):
    """Write {name: source} under the folder, migrate it in place, and return the result."""
    for name, source in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(dedent(source).lstrip("\n"))
    result = migrate([folder], Options(**options))
    write(result)
    return result


def migrate_source(folder, source, **options):
    """Migrate one script; return its new text and the result."""
    result = migrate_files(folder, {"main.py": source}, **options)
    return (folder / "main.py").read_text(), result
