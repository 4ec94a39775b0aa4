"""Rules for the tests of workers, which find a function by importing its module."""

import os
import signal

from tf1migrate.analysis.project import summary
from tf1migrate.analysis.spread import plans_of_each, survey
from tf1migrate.core.edits import Plan, insert


@summary
def surveyed_in(project, module):
    return os.getpid()


def sign(project, module):
    """Append the id of this process, and that of the one which surveyed a.py."""
    if "poison" in module.text:
        os.kill(os.getpid(), signal.SIGKILL)
    if (once := module.path.with_suffix(".once")).exists():
        once.unlink()
        os.kill(os.getpid(), signal.SIGKILL)
    line = f"ids = {os.getpid()}, {surveyed_in(project, project.modules[project.root / 'a.py'])}\n"
    yield Plan("sign", {module.path: [insert(len(module.text), line)]})


def signing(project, options):
    survey(project, project.modules.values(), surveyed_in)
    return plans_of_each(project, project.modules.values(), sign)
