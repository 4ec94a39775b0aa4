from pathlib import Path

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project
from tf1migrate.analysis.tracing import Interpreter, run_program


def values_of(source):
    """What the interpreter knows of a script's global names."""
    module = Module(Path("/project/main.py"), source)
    project = Project(module.path.parent, [module], frozenset())
    trace = run_program(Interpreter(project, module, frozenset()), None)
    assert trace.complete
    return {name: binding.value for name, binding in trace.frames[0].slots.items()}
