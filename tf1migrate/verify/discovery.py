"""Find a project's input functions, and what its own code passes to them."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.util import decode_source
from pathlib import PurePosixPath

from tf1migrate.analysis.callgraph.callers import references
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.origins import call_of, last_word
from tf1migrate.analysis.project import Project
from tf1migrate.analysis.scopes import ancestors, function_of, parent, statement_of
from tf1migrate.verify.outcome import VerifyError
from tf1migrate.verify.scratch import Tree

_SOURCE = re.compile(
    r"(TFRecord|TextLine|FixedLengthRecord|Csv)Dataset|from_(tensor_slices|tensors|generator)|list_files"
    r"|\w*input_producer|make_(batched_features|csv)_dataset|read_batch_features|DatasetDataProvider"
)
_STEP = re.compile(r"(shuffle_|padded_)?batch(_join)?|prefetch|get_next|make_\w+_iterator")
# A function that runs or trains what it builds is a program, and no input function.
_CONSUMER = re.compile(r"\w*Session|managed_session|start_queue_runners|get_variable|minimize|\w*Estimator")
_RECORD_FILE = re.compile(r"\.(tf_?records?|records?|tfr|csv|tsv)(\.gz)?$")


@dataclass(frozen=True)
class Target:
    file: str  # relative to the project
    function: str  # or Class.method
    hints: dict[str, str] = field(default_factory=dict)  # parameter -> the text of a literal

    @property
    def name(self) -> str:
        return f"{self.file}:{self.function}"


@dataclass(eq=False)
class _Function:
    file: str
    module: Module
    node: ast.FunctionDef
    mentions: set[str]

    @property
    def name(self) -> str:
        owner = parent(self.node)
        return f"{owner.name}.{self.node.name}" if isinstance(owner, ast.ClassDef) else self.node.name


class PipelineFinder:
    """Methods are matched by name alone. That may offer a function too many, which running it then shows."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._functions: list[_Function] = []
        self._files: dict[Module, str] = {}
        self.unreadable: list[str] = []
        for name, source in tree.sources.items():
            try:
                module = Module(tree.root / name, decode_source(source))
            except (SyntaxError, UnicodeError):
                module = None
            if module and module.parses:
                self._read(name, module)
            elif _SOURCE.search(source.decode("latin-1")):
                self.unreadable.append(name)
        self._project = Project(tree.root, self._files, frozenset())

    def discover(self, only_file: str | None) -> list[Target]:
        """The outermost functions that return a pipeline: a helper is verified through its callers."""
        candidates = [f for f in self._functions if _returned(f.node) and not _is_test(f.file)]
        candidates = [f for f in candidates if not any(map(_CONSUMER.fullmatch, f.mentions))]
        found = [f for f in candidates if any(map(_SOURCE.fullmatch, f.mentions))]
        for builder in found:
            wrappers = self._wrappers(builder)
            found += [f for f in candidates if f.node in wrappers and f not in found]
        found = [function for function in found if only_file in (None, function.file)]
        nodes = {function.node for function in found}

        def is_helper(function: _Function) -> bool:
            calls = [call for module, call in self._callers(function) if not _is_test(self._files[module])]
            others = nodes - {function.node}
            return bool(calls) and all(others.intersection(ancestors(call)) for call in calls)

        found = [f for f in self._functions if f in found and not is_helper(f)]
        return [Target(function.file, function.name, self._hints(function)) for function in found]

    def named(self, text: str) -> Target:
        """Resolve `module:function`; the module is a dotted name or a path, and may lack leading folders."""
        module, _, name = text.rpartition(":")
        if not module or not re.fullmatch(r"\w+(\.\w+)?", name):
            raise VerifyError(f"--pipeline takes module:function, not {text!r}")
        stem = PurePosixPath(module[:-3] if module.endswith(".py") else module.replace(".", "/"))
        files: list[str] = []
        for prefix, lead in (("", ""), (f"{self._tree.root.name}/", ""), ("/", "/")):
            endings = (f"{lead}{stem}.py", f"{lead}{stem}/__init__.py")
            fits = str.endswith if lead else lambda name, names: name in names
            files = files or [file for file in self._tree.sources if fits(prefix + file, endings)]
        if len(files) != 1:
            problem = f"fits several files: {', '.join(files)}" if files else f"is not in {self._tree.root}"
            raise VerifyError(f"the module {module} {problem}")
        function = next((f for f in self._functions if (f.file, f.name) == (files[0], name)), None)
        return Target(files[0], name, self._hints(function) if function else {})

    def _read(self, file: str, module: Module) -> None:
        self._files[module] = file
        for statement in module.tree.body:
            for node in statement.body if isinstance(statement, ast.ClassDef) else [statement]:
                if isinstance(node, ast.FunctionDef):
                    self._functions.append(_Function(file, module, node, set(_mentions(node))))

    def _callers(self, function: _Function) -> list[tuple[Module, ast.Call]]:
        uses = references(self._project, function.module, function.node)
        return [(module, call) for module, use in uses if (call := call_of(use))]

    def _wrappers(self, builder: _Function) -> set[ast.AST]:
        """The functions that hand on the builder's pipeline, rather than build a model on it."""
        found: set[ast.AST] = set()
        for _, call in self._callers(builder):
            for node in ancestors(call):
                if isinstance(node, ast.FunctionDef) and (_extends_pipeline(node) or _hands_on(node, call)):
                    found.add(node)
        return found

    def _hints(self, function: _Function) -> dict[str, str]:
        signature = function.node.args
        names = [arg.arg for arg in signature.args if arg.arg not in ("self", "cls")]
        hints: dict[str, str] = {}
        for module, call in self._callers(function):
            given = [*zip(names, call.args, strict=False), *((k.arg, k.value) for k in call.keywords)]
            for name, value in given:
                if name and name not in hints and (hint := _hint(module, value)):
                    hints[name] = hint
                elif name and name not in hints and module is function.module and _is_global(module, value):
                    hints[name] = repr(f"{{global {last_word(value)}}}")
        for node in ast.walk(function.node):  # `string_input_producer([filenames])` wants one name.
            if isinstance(node, ast.Call) and node.args and _SOURCE.fullmatch(last_word(node.func)):
                first = node.args[0]
                reads_files = re.search("Dataset$|string_input", last_word(node.func))
                if reads_files and isinstance(first, ast.List) and len(first.elts) == 1:
                    hints[last_word(first.elts[0])] = repr("{file}")
                elif reads_files and isinstance(first, ast.Name) and first.id in names:
                    is_list = "string_input" in last_word(node.func) or first.id.endswith("s")
                    if hints.get(first.id) not in (repr("{file}"), repr("{files}")):
                        hints[first.id] = repr("{files}" if is_list else "{file}")
        return hints


def _hint(module: Module, node: ast.expr) -> str | None:
    if isinstance(node, ast.Name):
        owner = module.index.scope_of(node).owner(node.id)
        assignments = [parent(binding) for binding in owner.bindings[node.id]] if owner else []
        if len(assignments) == 1 and isinstance(assignments[0], ast.Assign):
            node = assignments[0].value
    with suppress(ValueError, TypeError):
        value = ast.literal_eval(node)
        first = value[0] if value and isinstance(value, list | tuple) else value
        if isinstance(first, str) and _RECORD_FILE.search(first):
            return repr("{file}" if first is value else "{files}")
        return repr(value)
    return None


def _is_global(module: Module, node: ast.expr) -> bool:
    """Whether it names a variable that loading the module sets."""
    index = module.index
    if not isinstance(node, ast.Name) or index.scope_of(node).owner(node.id) is not index.top:
        return False
    return all(parent(statement_of(binding)) is module.tree for binding in index.top.bindings[node.id])


def _mentions(function: ast.FunctionDef) -> Iterator[str]:
    """What it calls, and the dataset classes that it hands to `interleave` and the like."""
    for node in ast.walk(function):
        if isinstance(node, ast.Call):
            name = last_word(node.func)
            receiver = last_word(node.func.value) if isinstance(node.func, ast.Attribute) else ""
            yield {("Dataset", "range"): "from_tensors", ("sess", "run"): "Session"}.get(
                (receiver, name), name
            )
        elif isinstance(node, ast.Attribute) and node.attr.endswith("Dataset"):
            yield node.attr


def _returned(function: ast.FunctionDef) -> list[ast.expr]:
    returns = (node for node in ast.walk(function) if isinstance(node, ast.Return))
    return [node.value for node in returns if node.value and function_of(node) is function]


def _extends_pipeline(function: ast.FunctionDef) -> bool:
    return any(map(_STEP.fullmatch, _mentions(function)))


def _hands_on(function: ast.FunctionDef, call: ast.Call) -> bool:
    """Whether it returns the call's result, perhaps with more steps, or the names assigned from it."""
    assignment = parent(call)
    targets = assignment.targets if isinstance(assignment, ast.Assign) else []
    assigned = {node.id for target in targets for node in ast.walk(target) if isinstance(node, ast.Name)}
    for value in _returned(function):
        names = {node.id for node in ast.walk(value) if isinstance(node, ast.Name)}
        while value is not call and isinstance(value, ast.Call) and isinstance(value.func, ast.Attribute):
            value = value.func.value
        if value is call or (names and names <= assigned):
            return True
    return False


def _is_test(file: str) -> bool:
    return re.search(r"(^|/)(tests/|test_[^/]*$)|_test\.py$", file) is not None
