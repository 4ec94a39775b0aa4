"""Small stages that let the engine be tested apart from the real rules."""

import os
import re
from unittest import mock

from tf1migrate.core.edits import Plan
from tf1migrate.core.findings import Finding, Level, Location
from tf1migrate.core.options import Options
from tf1migrate.core.splices import Span, replace
from tf1migrate.engine import run

OLD = "import tensorflow as tf\nx = tf.old(1)\n"
NEW = "import tensorflow as tf\nx = tf.new(1)\n"


def place(path, text, offset):
    return Location(path, text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset))


def substitute(pattern=r"\bold\b", by="new", rule="rename", level=Level.MIGRATED, joint=False):
    """A stage with a plan for each match, or one `joint` plan. With `by=None` it only reports."""

    def stage(project, options):
        texts = {path: module.text for path, module in project.modules.items() if module.parses}
        plan = Plan(rule)
        for path, text in (texts | project.side_files).items():
            for found in re.finditer(pattern, text):
                if by is not None:
                    plan.edits.setdefault(path, []).append(replace(Span(*found.span()), found.expand(by)))
                plan.findings.append(Finding(rule, level, place(path, text, found.start()), "seen"))
                if not joint:
                    yield plan
                    plan = Plan(rule)
        yield plan

    return stage


def save(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {str(path.relative_to(folder)): path.read_bytes().decode() for path in files}


def migrate(*paths, stages=None, reports=(), decide=None, overrides=None, **options):
    stages = [substitute()] if stages is None else stages
    with mock.patch.multiple(run, STAGES=[*stages, *reports]):
        return run.migrate(paths, Options(**options), decide=decide, overrides=overrides)


def rewrite(*paths, **arguments):
    result = migrate(*paths, **arguments)
    run.write(result)
    return result


def in_child(work):
    """Run in a process of its own; returns its exit code, or minus the signal that ended it."""
    if (pid := os.fork()) == 0:
        try:
            os._exit(work() or 0)
        finally:
            os._exit(99)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def leftovers(result):
    return [finding for finding in result.findings if finding.level.is_leftover]
