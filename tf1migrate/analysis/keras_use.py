"""Which programs use the Keras of TF1's years, and whether Keras 3 would do the same for them."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from tf1migrate.analysis.dialect import Dialect, is_tf1, own_dialect
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.names import names_of
from tf1migrate.analysis.origins import Origins, call_of, given, last_word, text_of
from tf1migrate.analysis.project import Project, of_original, per_module
from tf1migrate.analysis.scopes import parent
from tf1migrate.analysis.tf_programs import program_groups, program_origins
from tf1migrate.analysis.tf_references import mentions
from tf1migrate.catalog.moves import moves

_LAYER = "activation name input_dim input_shape use_bias kernel_initializer bias_initializer"
# What tests/libraries/programs/keras_alike.txt shows to be alike on Keras 3, with its keywords.
_ALIKE = {
    "Input": "shape dtype name",
    "Model": "inputs outputs name",
    "Sequential": "layers name",
    "Activation": "name",
    "Concatenate": "axis name",
    "Conv2D": f"{_LAYER} filters kernel_size strides padding",
    "Dense": f"{_LAYER} units",
    "Dropout": "rate name",
    "Embedding": "input_dim output_dim embeddings_initializer name",
    "Flatten": "input_shape name",
    "GlobalAveragePooling1D": "name",
    "MaxPooling2D": "pool_size strides padding name",
    "Reshape": "target_shape input_shape name",
    "Adam": "lr learning_rate",
    "SGD": "lr learning_rate momentum",
}
_ALIKE_OPTIMIZERS = ("adam", "sgd")
_ALIKE_FIT = {"x", "y", "batch_size", "epochs", "verbose", "shuffle", "validation_data", "steps_per_epoch"}
# They make no model, and are in both.
_NEUTRAL = re.compile(
    r"$|(layers|models|utils|preprocessing|preprocessing\.sequence)$|(datasets|initializers|regularizers)\b"
    r"|preprocessing\.sequence\.pad_sequences|utils\.(to_categorical|get_file|Progbar)"
)
# These work on arrays and texts too, and only `tf.keras` still has them under such names.
_HELPERS = re.compile(
    r"backend$|preprocessing\.(sequence|text)$|utils\.np_utils(\.to_categorical)?$"
    r"|preprocessing\.text\.(Tokenizer|text_to_word_sequence)$"
)
GENERATOR_METHODS = ("fit_generator", "evaluate_generator", "predict_generator")
_OLD_METHODS = (*GENERATOR_METHODS, "predict_classes", "_make_predict_function")
_KERAS_METHODS = (*_OLD_METHODS, "compile", "predict_on_batch", "train_on_batch")
_MODELS = ("Model", "Sequential", "load_model", "model_from_json")
_NEW_METRICS = {"accuracy", "val_accuracy"}
_CHANGED_MEMBERS = (
    *("add_loss", "input", "load_weights", "metrics_names", "optimizer", "output", "predict_proba"),
    *("reset_states", "save", "save_weights", "test_on_batch", "to_json", "to_yaml", "train_on_batch"),
)
_OLD_KEYWORDS = {"lr", "decay", "nb_epoch", "border_mode", "period"}
_OLD_PIN = re.compile(r"(?im)^\s*keras\s*[=~<]=\s*(1\.|2\.[0-3]\b)")
_PIN_OF_2_3 = re.compile(r"(?im)^\s*keras\s*[=~]=\s*2\.3\b")


class KerasUse(NamedTuple):
    """Of the files that import each other, judged on their original text."""

    is_standalone: bool = False  # they import the package `keras` of those years
    is_2_3: bool = False  # the last such release, whose metric names and recurrent activation are today's
    needs_keras_2: bool = False
    needs_graph: bool = False  # Keras then runs its models as it did on TF1
    reads_acc: bool = False  # they name a metric `acc`
    has_only_helpers: bool = False  # they take nothing from the package `keras` but helpers that it has lost


def keras_use(project: Project, module: Module) -> KerasUse:
    def judge_all(original: Project) -> dict[object, KerasUse]:
        uses = ((group, _judge(original, group)) for group in program_groups(original))
        return {member.path: use for group, use in uses for member in group}

    return project.original_fact(keras_use, judge_all).get(module.path, KerasUse())


@per_module
def keras_references(project: Project, module: Module) -> list[tuple[ast.expr, str]]:
    """Each use of any Keras, and its name after `keras.`. What `import *` brings has only its last word."""
    if not module.parses:
        return []
    found = [
        (node, full.partition("keras")[2].lstrip("."))
        for node, _, full in names_of(project, module).references("keras", "tf_keras", "tensorflow")
        if "keras" in full.split(".") or full.startswith("tf_keras")
    ]
    if starred_packages(module):
        index = module.index
        unbound = (
            reads
            for name, reads in index.reads.items()
            if name[0].isupper() and name not in index.top.bindings
        )
        found += [
            (read, read.id)
            for reads in unbound
            for read, scope in reads
            if call_of(read) and not scope.owner(read.id)
        ]
    return sorted(found, key=lambda pair: (pair[0].lineno, pair[0].col_offset))


@of_original
def had_keras(project: Project, module: Module) -> bool:
    return bool(keras_references(project, module))


def starred_packages(module: Module) -> list[str]:
    sources = (getattr(parent(star), "module", None) or "" for star in module.index.top.bindings.get("*", ()))
    return [source for source in sources if source.partition(".")[0] in ("keras", "tf_keras")]


def _judge(project: Project, modules: list[Module]) -> KerasUse:
    group = _Group(project, modules)
    if not group.references and not group.standalone:
        return KerasUse()
    is_old = any(is_tf1(project, module) for module in modules)
    if not is_old and any(own_dialect(project, module) is Dialect.TF2 for module in modules):
        return KerasUse()
    specific = [name for name in group.standalone if not _NEUTRAL.match(name)]
    if specific and is_old and all(map(_HELPERS.match, specific)) and not group.differs_on_keras_3:
        return KerasUse(reads_acc=group.reads_acc, has_only_helpers=True)
    if specific and (is_old or group.shows_its_age):
        return KerasUse(True, group.is_2_3, True, group.runs_models and not group.is_2_3, group.reads_acc)
    if is_old:
        differs = group.differs_on_keras_3
        return KerasUse(False, False, differs, differs and group.runs_models, group.reads_acc)
    # Early TF2 took the same arguments and had today's defaults, so only what Keras 3 refuses counts.
    is_refused = "decay" in group.keywords or "predict_classes" in group.methods
    return KerasUse(needs_keras_2=is_refused, reads_acc=group.reads_acc)


class _Group:
    """What files that import each other show of their Keras."""

    def __init__(self, project: Project, modules: list[Module]) -> None:
        self.project, self.modules, self.origins = project, modules, program_origins(project)
        self.references = [found for module in modules for found in keras_references(project, module)]
        self.standalone = [name for module in modules for name in _standalone_names(project, module)]
        self.pins = "\n".join(project.side_files.values())

    @cached_property
    def keywords(self) -> set[str | None]:
        calls = filter(None, (call_of(node) for node, _ in self.references))
        return {keyword.arg for call in calls for keyword in call.keywords}

    @cached_property
    def methods(self) -> set[str]:
        """The removed methods of a model that are used."""
        used = {word for word in _OLD_METHODS for module in self.modules if word in module.index.attributes}
        return {word for word in used if not self.origins.defines(word)}

    @cached_property
    def metrics(self) -> set[str]:
        kinds = (ast.keyword, ast.Subscript, ast.Call, ast.Constant)
        return {name for module in self.modules for name in map(_metric_key, module.nodes_of(*kinds)) if name}

    @property
    def reads_acc(self) -> bool:
        return (
            any(name.rpartition("_")[2] == "acc" for name in self.metrics) and not self.metrics & _NEW_METRICS
        )

    @property
    def is_2_3(self) -> bool:
        return bool(_PIN_OF_2_3.search(self.pins) or self.metrics & _NEW_METRICS)

    @property
    def shows_its_age(self) -> bool:
        is_in_code = self.reads_acc or self.keywords & _OLD_KEYWORDS or self.methods
        return bool(is_in_code or _OLD_PIN.search(self.pins)) or any(map(_has_moved, self.standalone))

    @cached_property
    def runs_models(self) -> bool:
        return any(_may_run_model(self.origins, module) for module in self.modules)

    @property
    def differs_on_keras_3(self) -> bool:
        if any(node.value == "hard_sigmoid" for m in self.modules for node in m.nodes_of(ast.Constant)):
            return True
        if not any(
            name.rpartition(".")[2] in _MODELS or name.startswith("applications")
            for _, name in self.references
        ):
            return False
        compiles = [m for module in self.modules for m in module.index.attributes.get("compile", ())]
        if sum(_is_of_keras(self.origins, method.value) for method in compiles) > 1:
            return True  # compiled again, a Keras 3 model keeps its earlier metrics
        if self.methods or not all(_is_alike(node, name) for node, name in self.references):
            return True
        return any(
            _uses_changed_member(self.origins, module) or _mixes_with_ops(self.project, self.origins, module)
            for module in self.modules
        )


def _standalone_names(project: Project, module: Module) -> Iterator[str]:
    """What a module imports from the package `keras`, and uses of it, without `keras.`."""
    if project.find(module, "keras"):
        return
    for statement in module.index.imports:
        source = f"{statement.module}." if isinstance(statement, ast.ImportFrom) else ""
        for full in (source + alias.name for alias in statement.names if not getattr(statement, "level", 0)):
            yield from [full.partition(".")[2]] if full.partition(".")[0] == "keras" else []
    yield from (full.partition(".")[2] for _, _, full in names_of(project, module).references("keras"))


def _has_moved(name: str) -> bool:
    """Whether Keras 3 lacks it, as far as the table shows."""
    old = moves("keras").longest(f"keras.{name}")
    is_gone = name.startswith(("preprocessing.text", "preprocessing.image.ImageDataGenerator"))
    return is_gone or old != "keras" and not old.startswith("keras.optimizers")


def _metric_key(node: ast.AST) -> str | None:
    """The name of a metric that code looks up in a history or in logs, or tells a callback to watch."""
    if isinstance(node, ast.keyword) and node.arg == "monitor":
        return text_of(node.value)
    if isinstance(node, ast.Subscript) and last_word(node.value) in ("history", "logs"):
        return text_of(node.slice)
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr == "get":
        return text_of(given(node, 0, "")) if last_word(node.func.value) in ("history", "logs") else None
    found = (text := text_of(node)) and re.search(r"(?:^|\{)(val_acc(?:uracy)?)(?:$|[:}])", text)
    return found[1] if found else None


def _may_run_model(origins: Origins, module: Module) -> bool:
    for word in (*_KERAS_METHODS, "evaluate", "fit", "predict"):
        for method in module.index.attributes.get(word, ()):
            is_only_keras = word in _KERAS_METHODS and not origins.defines(word) and not origins.name(method)
            if call_of(method) and (is_only_keras or _is_of_keras(origins, method.value)):
                return True
    return False


def _is_of_keras(origins: Origins, node: ast.expr) -> bool:
    """Whether Keras may have made a value, or the class that it is an instance of."""
    for made in origins.nodes(node):
        while isinstance(made, ast.Call):
            made = made.func
            classes = [found for found in origins.nodes(made) if isinstance(found, ast.ClassDef)]
            makers = [made, *(base for found in classes for base in found.bases)]
            if any("keras" in origins.name(maker).split(".") for maker in makers):
                return True
            if (
                isinstance(made, ast.Name)
                and starred_packages(origins.module_of(made))
                and origins.name(made)
            ):
                return True
    return False


def _is_alike(node: ast.expr, name: str) -> bool:
    word, call = name.rpartition(".")[2], call_of(node)
    if _NEUTRAL.match(name):
        return True
    return call is not None and word in _ALIKE and all(k.arg in _ALIKE[word].split() for k in call.keywords)


def _uses_changed_member(origins: Origins, module: Module) -> bool:
    attributes = module.index.attributes
    if any(
        _is_of_keras(origins, found.value) for word in _CHANGED_MEMBERS for found in attributes.get(word, ())
    ):
        return True
    for word in ("compile", "fit"):
        for call in (call_of(m) for m in attributes.get(word, ()) if _is_of_keras(origins, m.value)):
            if call and word == "fit" and not {keyword.arg for keyword in call.keywords} <= _ALIKE_FIT:
                return True
            if call and word == "compile" and not _compiles_alike(origins, call):
                return True
    return False


def _compiles_alike(origins: Origins, call: ast.Call) -> bool:
    optimizer, loss = given(call, 0, "optimizer"), given(call, 1, "loss")
    is_plain = optimizer is not None and (
        text_of(optimizer) in _ALIKE_OPTIMIZERS or _is_of_keras(origins, optimizer)
    )
    metrics = getattr(given(call, 2, "metrics") or ast.List([]), "elts", [call])
    return (
        is_plain
        and text_of(loss) is not None
        and "cosine" not in (text_of(loss) or "")
        and all(map(text_of, metrics))
    )


def _mixes_with_ops(project: Project, origins: Origins, module: Module) -> bool:
    """Keras 3 refuses a TensorFlow op on the symbolic output of a layer."""
    ops = (m.call for m in mentions(project, module) if m.call and "keras" not in m.name.written.split("."))
    for argument in (argument for op in ops for argument in op.args):
        for made in (*origins.nodes(argument), *origins.nodes(argument, None)):
            if isinstance(made, ast.Call):
                is_input = origins.callee(made).endswith(".Input")
                if (
                    is_input
                    or not origins.callee(made)
                    and _is_of_keras(origins, made.func)
                    and _has_input(project, module)
                ):
                    return True
    return False


def _has_input(project: Project, module: Module) -> bool:
    return any(name.rpartition(".")[2] == "Input" for _, name in keras_references(project, module))
