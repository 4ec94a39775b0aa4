"""Each place where a module names something of TensorFlow's, with its entry in the catalogue."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection
from dataclasses import dataclass
from enum import Enum
from functools import cache, cached_property
from operator import attrgetter

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.names import names_of
from tf1migrate.analysis.project import (
    Project,
    of_own_names,
    per_module,
)
from tf1migrate.analysis.scopes import ancestors, parent
from tf1migrate.catalog import estimator_names, support
from tf1migrate.catalog.symbols import Kind, Needs, Symbol, is_new, longest, lookup
from tf1migrate.core.imports import SUPPORT

_PACKAGES = ("tensorflow", "tf_slim", estimator_names.PACKAGE, SUPPORT)
_PREFIX = re.compile(r"tensorflow(?:\.compat\.(v[12])\b)*\.?")
# Each word looks back for its own start: with `\b` in front, the search takes many times as long.
_MAY_MENTION = re.compile(
    r"tf_slim|tf1_support|tf\b(?<!\wtf)|import(?<!\wimport)\s+\*|slim\b(?<!\wslim)|flags\b(?<!\wflags)"
)
_VERSION_TEST = re.compile(r"(?i)version|hasattr|\btf_?v?[12]|is_tf")
_FALLBACK_ERRORS = re.compile(r"AttributeError|ImportError|ModuleNotFoundError")
# The files of tf-slim, and the packages of contrib that had their members.
_SLIM_FILES = {
    **{
        f"layers.{name}": "layers" for name in ("initializers", "normalization", "optimizers", "regularizers")
    },
    "layers.layers": "slim.layers",
    "layers.utils": "slim.utils",
    "losses.loss_ops": "losses",
    "metrics.metric_ops": "metrics",
    "ops.variables": "framework",
    "training.training": "training",
}
_INNER_SLIM = re.compile(rf"contrib\.slim\.({'|'.join(_SLIM_FILES)})\.(\w+)")
ITERATOR_METHODS = ("make_one_shot_iterator", "make_initializable_iterator")
# The top of the API, as in `getattr(tf, name)`.
_TOP = Symbol("", Kind.HOST, None, "", ("tensorflow.compat.v1", ""), is_module=True, survives=True)


class Route(Enum):
    BARE = "bare"  # `tf.x`: its meaning depends on the file's dialect
    V1 = "v1"
    V2 = "v2"
    CONTRIB = "contrib"
    PRIVATE = "private"
    SLIM = "slim"
    SUPPORT = "support"  # `spelling` is a module of tf1_support and its member


@dataclass(frozen=True, eq=False)
class Name:
    """What a full dotted name comes to."""

    route: Route
    written: str  # after the route's prefix
    spelling: str  # the start of `written` that names the symbol
    symbol: Symbol | None  # None if TF 1.15 did not have it
    is_new: bool = False  # only TF2 has it

    @cached_property
    def depth(self) -> int:
        """How many attributes come after the symbol."""
        return self.written[len(self.spelling) :].count(".") + bool(self.written and not self.spelling)

    @cached_property
    def support(self) -> tuple[support.SupportModule, str] | None:
        """The module of tf1_support and its member that this is, or that can replace it."""
        if self.route is Route.SUPPORT:
            topic, _, member = self.spelling.partition(".")
            return (support.modules()[topic], member) if topic in support.modules() else None
        found = self.route is not Route.V2 and support.replacement(self.written)
        return found[:2] if found else None

    @property
    def has_plain_compat(self) -> bool:
        """Whether current TensorFlow runs it in some form, with no other package."""
        return bool(self.symbol and self.symbol.compat and self.symbol.needs is Needs.NOTHING)

    def is_replaced_on(self, target: str) -> bool:
        """TF 2.15 has its own Estimator, which must not be mixed with ours."""
        if self.support is None:
            return False
        is_in_2_15 = self.symbol is not None and self.symbol.needs is Needs.TF_2_15
        return target == "latest" or not (is_in_2_15 or self.support[0].is_estimator)


@dataclass(eq=False, slots=True)
class Mention:
    name: Name
    root: ast.Name
    node: ast.expr  # up to and including the symbol
    is_aliased: bool  # the root alone stands for the symbol, or for something inside it

    @property
    def call(self) -> ast.Call | None:
        above = self.node.parent  # type: ignore[attr-defined]
        return above if isinstance(above, ast.Call) and above.func is self.node else None


@cache
def classify(full: str) -> Name:
    if full.startswith(SUPPORT):
        words = full.split(".")[1:]
        return Name(Route.SUPPORT, ".".join(words), ".".join(words[:2]), None)
    if respelled := estimator_names.respelled(full):
        route, written = Route.CONTRIB, respelled  # like contrib, it cannot be imported
        if longest(written) is None or written.startswith("python"):
            found = support.replacement(written)
            return Name(route, written, found[2] if found else written, None)
    elif full.startswith("tf_slim"):
        route, written = Route.SLIM, "contrib.slim" + full.removeprefix("tf_slim")
    else:
        prefix = _PREFIX.match(full)
        assert prefix is not None
        route, written = Route(prefix[1] or "bare"), full[prefix.end() :]
        package = written.partition(".")[0]
        if package in ("contrib", "examples", "models"):
            route = Route.CONTRIB
        elif package in ("python", "core", "tools", "compiler"):
            route = Route.PRIVATE
    inner = _INNER_SLIM.match(written) if route is Route.SLIM else None
    if inner and (member_of_slim := lookup(f"contrib.{_SLIM_FILES[inner[1]]}.{inner[2]}")):
        return Name(route, written, inner[0], member_of_slim)
    spelling, symbol = longest(written) or ("", _TOP)
    if written.startswith("contrib.gan."):  # it had gone by TF 1.15, so the catalogue lacks its members
        found = support.replacement(written)
        return Name(route, written, found[2] if found else written, None)
    if symbol.is_module and spelling != written:
        member = written[len(spelling) :].lstrip(".").partition(".")[0]
        inside = f"{spelling}.{member}".lstrip(".")
        is_unlisted = spelling == "raw_ops" or symbol.needs is Needs.SLIM and spelling.count(".") > 2
        if not (route in (Route.PRIVATE, Route.SLIM) or is_unlisted or member.startswith("_")):
            return Name(route, written, inside, None, is_new(inside))
        is_emptied = spelling == "python.pywrap_tensorflow"  # it now only loads the binary
        if route is Route.PRIVATE and ("." not in spelling or is_emptied):
            return Name(route, written, inside, None)
    return Name(route, written, spelling, symbol, is_new(written))


def mentions(project: Project, module: Module) -> list[Mention]:
    """In the order of the text, so an outer call comes before those in its arguments."""
    return _find(project, module) if _may_mention(module) and module.parses else []


def tensorflow_modules(project: Project) -> list[Module]:
    """The modules that import TensorFlow or use it through another module."""
    modules = project.modules.values()
    return project.fact(tensorflow_modules, lambda: [m for m in modules if uses_tensorflow(project, m)])


@per_module
def uses_tensorflow(project: Project, module: Module) -> bool:
    may_use = _may_mention(module) and module.parses
    return bool(may_use and (imported_names(module) or mentions(project, module))) or _imports_keras(module)


def _imports_keras(module: Module) -> bool:
    """Standalone Keras runs on TensorFlow too."""
    if "keras" not in module.text or not module.parses:
        return False
    absolute = (s for s in module.index.imports if not getattr(s, "level", 0))
    sources = (getattr(s, "module", None) or alias.name for s in absolute for alias in s.names)
    return any(source.partition(".")[0] in ("keras", "tf_keras") for source in sources)


@per_module
def symbol_names(project: Project, module: Module) -> set[str]:
    """The TF1 symbols that a module mentions."""
    return {mention.name.symbol.name for mention in mentions(project, module) if mention.name.symbol}


def mentioning_symbols(project: Project, names: Collection[str]) -> list[Module]:
    return [m for m in tensorflow_modules(project) if not symbol_names(project, m).isdisjoint(names)]


def imported_names(module: Module) -> list[tuple[ast.alias, Name]]:
    """What the module's import statements ask of TensorFlow and tf-slim."""
    found = []
    for statement in module.index.imports:
        package = f"{statement.module}." if isinstance(statement, ast.ImportFrom) else ""
        for alias in statement.names:
            if (package or alias.name).startswith(_PACKAGES) and not getattr(statement, "level", 0):
                full = (package + alias.name).removesuffix(".*")
                found += [(alias, classify(full))] if full.partition(".")[0] in _PACKAGES else []
    return found


def iterator_calls(project: Project, module: Module) -> list[ast.Call]:
    """Calls such as `dataset.make_one_shot_iterator()`, less those of the project's own methods."""
    names = names_of(project, module)
    found = []
    for method in ITERATOR_METHODS:
        for attribute in module.index.attributes.get(method, ()):
            call = parent(attribute)
            is_call = isinstance(call, ast.Call) and call.func is attribute
            if is_call and not names.resolve(attribute) and _may_be_dataset(project, module, attribute):
                assert isinstance(call, ast.Call)
                found.append(call)
    return found


def is_version_guarded(node: ast.AST) -> bool:
    """Whether code runs only on the releases that have what it names."""
    for above in ancestors(node):
        if isinstance(above, ast.If | ast.IfExp) and _VERSION_TEST.search(test := ast.unparse(above.test)):
            if re.search(r"(?i)\btf|tensorflow", test):
                return True
        elif isinstance(above, ast.Try) and len(above.body) <= 2:
            caught = (ast.unparse(handler.type) for handler in above.handlers if handler.type)
            if any(map(_FALLBACK_ERRORS.search, caught)):
                return True
    return False


def _may_mention(module: Module) -> bool:
    return module.names_tensorflow or module.matches(_MAY_MENTION)


@of_own_names
def _find(project: Project, module: Module) -> list[Mention]:
    found = []
    for node, root, full in names_of(project, module).references(*_PACKAGES):
        name = classify(full)
        extra = name.depth
        while extra and isinstance(node, ast.Attribute):
            node, extra = node.value, extra - 1
        found.append(Mention(name, root, node, node is root))
    return sorted(found, key=attrgetter("root.lineno", "root.col_offset"))


def _may_be_dataset(project: Project, module: Module, method: ast.Attribute) -> bool:
    """A TensorFlow dataset is the only thing with this method, unless the project defines one."""
    if not project.defines(method.attr):
        return project.fact(_may_be_dataset, lambda: bool(tensorflow_modules(project)))
    return _starts_in_tensorflow(project, module, method.value, set())


def _starts_in_tensorflow(project: Project, module: Module, node: ast.expr, seen: set[ast.AST]) -> bool:
    while isinstance(node, ast.Call | ast.Attribute):
        node = node.func if isinstance(node, ast.Call) else node.value
    if not isinstance(node, ast.Name):
        return False
    if (names_of(project, module).resolve(node) or "").startswith("tensorflow"):
        return True
    owner = module.index.scope_of(node).owner(node.id)
    statements = {parent(binding) for binding in owner.bindings[node.id]} if owner else set()
    fresh = [s for s in statements if isinstance(s, ast.Assign) and s not in seen]
    seen.update(fresh)
    return any(_starts_in_tensorflow(project, module, statement.value, seen) for statement in fresh)
