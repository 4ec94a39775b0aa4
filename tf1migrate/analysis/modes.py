"""Which files are entry points, and which of those must run in graph mode.

The mode holds for a whole process, so it is decided per entry point, from the code that it can reach.
"""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from tf1migrate.analysis.dialect import is_tf1, own_dialect
from tf1migrate.analysis.mentions import tensorflow_modules, uses_tensorflow
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project, summary
from tf1migrate.analysis.reach import ANY, LOAD, MAIN, Need, Part, is_main_block, parts
from tf1migrate.analysis.spread import survey
from tf1migrate.core.findings import Location

_TEST_FILE = re.compile(r"test_.*|.*_tests?|tests?")
_DECLARATION = re.compile(r"(?i)define_|register|set_verbosity|path\.(append|insert)|warn|\.use\(|setdefault")
_EAGER_CODE = re.compile(r"\.numpy\(\)|GradientTape|as_numpy_iterator")
# Signs that a switch is there for code that we cannot see into.
_HIDDEN_GRAPH_CODE = re.compile(
    r"\bkeras\b|\.eval\(|\bsess(ion)?\.run\(|\bcontrib\b"
    r"|(import|from)\s+(tensorflow_\w+|tf_\w+|tflearn|tensorlayer|tensorpack|sonnet|tensor2tensor|shap)\b"
)


@dataclass
class Program:
    """What some starting point can reach."""

    modules: list[Module]
    needs: dict[Need, Location] = field(default_factory=dict)  # a place for each, near the start


def survey_modes(project: Project) -> None:
    """Work out, ahead of a stage, what questions about the mode need to know of each module."""
    original = project.original
    survey(original, tensorflow_modules(original), own_dialect)
    survey(project, _leading_to_tensorflow(project), parts)
    survey(original, (original.modules[m.path] for m in _leading_to_tensorflow(project)), _is_entry_point)


def survey_graph_mode(project: Project) -> None:
    """The same, ahead of a stage that asks `runs_in_graph_mode`."""
    survey_modes(project)
    survey(project, entry_points(project), _builds_graphs)


def with_texts(project: Project, texts: Mapping[Module, str]) -> Project:
    """A trial version to ask about modes, in which only the edited modules and their users are read again."""
    survey_modes(project)
    trial = project.with_modules(Module(module.path, text) for module, text in texts.items())
    stale = {module.path for module in project.closure(texts, project.importers)}
    kept = (parts.__qualname__, uses_tensorflow.__qualname__)
    trial.summaries |= {
        k: found for k, found in project.summaries.items() if k[0] in kept and k[1] not in stale
    }
    return trial


def entry_points(project: Project) -> list[Module]:
    """The scripts, tests and notebooks that load TensorFlow, themselves or through other modules."""

    def find() -> list[Module]:
        users = project.closure(tensorflow_modules(project), project.importers)
        return sorted((m for m in users if is_entry_point(project, m)), key=lambda module: module.path)

    return project.fact(entry_points, find)


def is_entry_point(project: Project, module: Module) -> bool:
    """Judged on the original text: the stages move code, but do not change what a file is for."""
    project = project.original
    module = project.modules.get(module.path, module)
    return module.parses and _is_entry_point(project, module)


def entry_points_of(project: Project, module: Module) -> list[Module]:
    """The entry points that load a module, itself included."""
    return [m for m in project.closure([module], project.importers) if is_entry_point(project, m)]


def graph_reason(project: Project, entry: Module) -> Location | None:
    """A place that keeps this entry point in graph mode, or None if it can run eagerly."""
    found = program(project, entry)
    if surely_sets(project, entry, Need.EAGER) and Need.SWITCH not in found.needs:
        return None
    if (reason := _own_reason(project, entry)) or Need.SWITCH not in found.needs:
        return reason
    kept = (switch_reason(project, module) for module in found.modules if module is not entry)
    return next(filter(None, kept), None)


def surely_sets(project: Project, entry: Module, mode: Need) -> bool:
    """Whether a program sets its mode itself or as it loads. A call in a library's function may never run."""
    if mode not in program(project, entry).needs:
        return False
    is_own = any(mode in part.needs for part in parts(project, entry).values())
    return is_own or any(mode in parts(project, m)[LOAD].needs for m in program(project, entry).modules)


def switch_reason(project: Project, module: Module) -> Location | None:
    """The place of a `disable_v2_behavior()` or its like that a module has and must keep."""
    if "disable_" not in module.text:
        return None

    def find() -> Location | None:
        place = next(filter(None, (p.needs.get(Need.SWITCH) for p in parts(project, module).values())), None)
        if place is None:
            return None
        entries = entry_points_of(project, module)
        is_spare = module.path in project.writable and not any(_own_reason(project, e) for e in entries)
        return None if entries and is_spare else place

    return project.fact((switch_reason, module), find)


def runs_in_graph_mode(project: Project, module: Module) -> bool:
    """Whether graph mode, or a graph of its own, may reach any of a module's code."""

    def find() -> set[Module]:
        starts = [entry for entry in entry_points(project) if _builds_graphs(project, entry)]
        graph_needs = {Need.GRAPH, Need.GRAPH_MEANING, Need.OWN_GRAPH, Need.ESTIMATOR}
        for other in tensorflow_modules(project):
            if any(graph_needs & part.needs.keys() for part in parts(project, other).values()):
                starts.append(other)
        # A library that builds on graph code is graph code too, whoever calls it.
        callers = project.closure(starts, project.importers)
        libraries = [m for m in callers if not is_entry_point(project, m)]
        return set(project.closure([*starts, *libraries], project.imports))

    return module in project.fact(runs_in_graph_mode, find)


def program(project: Project, entry: Module) -> Program:
    """All that an entry point can reach."""

    def find() -> Program:
        first = _first_parts(project, entry)
        found = _reach(project, entry, first, True)
        if Need.PLUGINS in found.needs and (Need.SWITCH in found.needs or is_tf1(project, entry)):
            return _reach(project, entry, first, True, _plugins(project))
        return found

    return project.fact((program, entry), find)


def loading(project: Project, module: Module) -> Program:
    """All that importing a module runs."""
    return project.fact((loading, module), lambda: _reach(project, module, [LOAD], False))


def _first_parts(project: Project, entry: Module) -> Iterable[str]:
    is_driven = entry.path.suffix == ".ipynb" or _is_test(entry) or not is_entry_point(project, entry)
    return parts(project, entry) if is_driven else [LOAD, MAIN, "main"]


@summary
def _builds_graphs(project: Project, entry: Module) -> bool:
    signs = frozenset([Need.OWN_GRAPH, Need.ESTIMATOR])
    if signs & _reach(project, entry, _first_parts(project, entry), True, until=signs).needs.keys():
        return True
    return bool(graph_reason(project, entry) or signs & program(project, entry).needs.keys())


def _own_reason(project: Project, entry: Module) -> Location | None:
    found = program(project, entry)
    needs = found.needs
    if Need.GRAPH in needs:
        return needs[Need.GRAPH]
    if Need.SWITCH in needs:
        for need in (Need.GRAPH_MEANING, Need.OWN_GRAPH, Need.ESTIMATOR):
            if need in needs:
                return needs[need]
        originals = (project.original.modules.get(module.path, module) for module in found.modules)
        pairs = zip(found.modules, originals, strict=True)
        # What an earlier stage wrote is meant to run eagerly, so a sign counts only if it was there before.
        if any(_hidden_signs(now) & _hidden_signs(before) for now, before in pairs):
            return needs[Need.SWITCH]
    place = needs.get(Need.GRAPH_MEANING)
    if place is None or _EAGER_CODE.search(project.original.modules.get(entry.path, entry).text):
        return None
    # TF2 code that calls compat.v1 without a switch runs eagerly, and means to.
    return place if is_tf1(project, entry) or is_tf1(project, project.modules[place.path]) else None


def _hidden_signs(module: Module) -> set[str]:
    code = re.sub(r"#.*", "", module.text)
    return {sign[0] for sign in _HIDDEN_GRAPH_CODE.finditer(code)}


def _is_test(module: Module) -> bool:
    return (
        "TestCase" in module.text
        and "def test" in module.text
        or bool(_TEST_FILE.fullmatch(module.path.stem) and re.search(r"\bdef test", module.text))
    )


@summary
def _is_entry_point(project: Project, module: Module) -> bool:
    path, body = module.path, module.tree.body
    if path.suffix == ".ipynb" or path.name == "__main__.py" or any(map(is_main_block, body)):
        return True
    if path.name in ("__init__.py", "conftest.py", "setup.py"):
        return False
    if _is_test(module):
        return not project.importers(module) or bool(_TEST_FILE.fullmatch(path.stem))
    if project.importers(module):
        return any(isinstance(s, ast.With) and "Session" in ast.unparse(s.items[0]) for s in body)
    if any(_is_action(module, statement) for statement in body):
        return True
    is_in_package = path.parent / "__init__.py" in project.modules
    return not is_in_package and Need.TENSORS in parts(project, module)[LOAD].needs


def _is_action(module: Module, statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call):
        return not _DECLARATION.search(module.source(statement.value.func) + "(")
    if isinstance(statement, ast.If | ast.Try | ast.For):
        return any(_is_action(module, inner) for inner in statement.body)
    return isinstance(statement, ast.With | ast.While)


def _plugins(project: Project) -> list[Module]:
    """The libraries that nothing imports by name, any of which a computed name may load."""
    unused = (module for module in _leading_to_tensorflow(project) if not project.importers(module))
    return [module for module in unused if not is_entry_point(project, module)]


def _definitions(project: Project) -> dict[str, list[tuple[Module, Part]]]:
    """The parts of the modules that lead to TensorFlow, by name; no other can need anything."""

    def find() -> dict[str, list[tuple[Module, Part]]]:
        table = defaultdict(list)
        for module in _leading_to_tensorflow(project):
            for key, part in parts(project, module).items():
                if key not in (LOAD, MAIN):
                    table[key].append((module, part))
                    table[ANY].append((module, part))
        return dict(table)

    return project.fact(_definitions, find)


def _links(project: Project, module: Module, part: Part) -> tuple[list[Part], list[tuple[str, bool]]]:
    """The parts of its own module that a part names, and the other names, with whether in an own graph."""

    def find() -> tuple[list[Part], list[tuple[str, bool]]]:
        siblings, known = parts(project, module), _definitions(project)
        names = [(name, False) for name in part.foreign_names if name in known]
        names += [(name, True) for name in part.graph_names if name in known]
        return [siblings[name] for name in sorted(part.names)], sorted(names)

    return project.fact(part, find)


def _leading_to_tensorflow(project: Project) -> dict[Module, None]:
    def find() -> dict[Module, None]:
        return dict.fromkeys(project.closure(tensorflow_modules(project), project.importers))

    return project.fact(_leading_to_tensorflow, find)


def _reach(
    project: Project,
    start: Module,
    first_parts: Iterable[str],
    follows_any: bool,
    plugins: Iterable[Module] = (),
    until: frozenset[Need] = frozenset(),
) -> Program:
    """The search ends early once it meets a need in `until`."""
    relevant = _leading_to_tensorflow(project)
    imports: dict[Module, list[Module]] = project.fact(_reach, dict)
    loads: dict[Module, Part] = project.fact(LOAD, dict)

    def relevant_imports(module: Module) -> list[Module]:
        if module not in imports:
            imports[module] = [m for m in project.imports(module) if m in relevant]
            loads[module] = parts(project, module)[LOAD]
        return imports[module]

    found = Program(project.closure([start, *plugins], relevant_imports))
    loaded = set(found.modules)
    own = parts(project, start)
    pending = [(start, own[name], False) for name in first_parts if name in own]
    pending += [(module, loads[module], False) for module in found.modules[1:]]
    seen = {(part, False) for _, part, _ in pending}
    named: set[tuple[str, bool]] = set()
    definitions = _definitions(project)
    for module, part, in_graph in pending:
        for need, place in part.needs.items():
            is_sheltered = in_graph and need in (Need.GRAPH, Need.GRAPH_MEANING)
            found.needs.setdefault(Need.OWN_GRAPH if is_sheltered else need, place)
        if part.needs and not until.isdisjoint(found.needs):
            break
        siblings, names = _links(project, module, part)
        targets = [(module, sibling, in_graph) for sibling in siblings]
        for name, is_inside in names:
            key = (name, in_graph or is_inside)
            if key not in named and (follows_any or name != ANY):
                named.add(key)
                targets += [(m, p, key[1]) for m, p in definitions[name] if m in loaded]
        for target in targets:
            if target[1:] not in seen:
                seen.add(target[1:])
                pending.append(target)
    return found
