from pathlib import Path

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project
from tf1migrate.analysis.tracing import trace_program


def values_of(source):
    """What the interpreter knows of a script's global names."""
    module = Module(Path("/project/main.py"), source)
    trace = trace_program(Project(module.path.parent, [module], frozenset()), module)
    assert trace.complete
    return {name: binding.value for name, binding in trace.frames[0].slots.items()}
