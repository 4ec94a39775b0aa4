"""What keeps a module from running over the store. Whatever is not known to run there counts."""

from __future__ import annotations

import ast
import re
import sys
from collections.abc import Callable, Iterable, Iterator

from tf1migrate.analysis.callgraph.parts import SWITCHES
from tf1migrate.analysis.keras_use import keras_references
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.names import names_of
from tf1migrate.analysis.points_to.managers import LOADER
from tf1migrate.analysis.points_to.tensorflow import KERAS_HELPERS, SEED
from tf1migrate.analysis.project import Project, per_module
from tf1migrate.analysis.scopes import ancestors, parent
from tf1migrate.analysis.tf_references import Mention, Route, mentions
from tf1migrate.catalog.symbols import Kind, Needs
from tf1migrate.codemods.calls.generic import is_spelled_natively, is_through_tf
from tf1migrate.codemods.sessions.obstacles import Obstacle, Refusal
from tf1migrate.codemods.store.drivers.names import is_of_a_driver, public_spelling
from tf1migrate.codemods.store.forms import form_of
from tf1migrate.core.imports import SUPPORT

# Members of TF1's variables, scopes, optimizers, shapes and Estimators that their successors lack.
GRAPH_MEMBERS = {
    *("op", "graph", "initializer", "initialized_value", "initial_value", "eval", "value", "dims"),
    *("get_variable", "get_collection"),
    *("log_cdf", "log_survival_function", "event_shape_tensor", "reparameterization_type"),
    *("get_weights", "set_weights", "count_params", "get_losses_for", "get_updates_for"),
    "variables",
}
# Libraries that are known to make no TensorFlow variables, and TensorFlow's own, whose uses are checked.
_NO_GRAPHS = {
    *("numpy", "scipy", "pandas", "sklearn", "skimage", "matplotlib", "PIL", "cv2", "h5py", "imageio"),
    *("absl", "six", "tqdm", "yaml", "easydict", "regex", "nltk", "jieba", "sentencepiece", "gensim"),
    *("cPickle", "xgboost", "lightgbm", "joblib", "numba", "networkx", "spacy", "librosa", "soundfile"),
    *("seaborn", "progressbar", "termcolor", "colorama", "tabulate", "psutil", "requests", "click", "fire"),
    *("docopt", "toml", "ujson", "simplejson", "jsonlines", "lmdb", "pycocotools", "imgaug", "nibabel"),
    *("editdistance", "Levenshtein", "rouge", "pyrouge", "sacrebleu", "seqeval", "tokenizers", "unidecode"),
    *("gym", "attr", "dateutil", "future", "past", "google", "tensorboard", "ipdb", "IPython", "pytest"),
    *("tensorflow", "tensorflow_estimator", "tf_slim"),
}
_GRAPH_KEYWORDS = {"dropout_prob_seed", "scheduling_seed", "sigmoid_noise_seed"}
_ESTIMATOR_KEYWORDS = {*_GRAPH_KEYWORDS, "host_call"}
_REWRITTEN = {  # in `estimators/`
    *("ConfigProto", "GPUOptions", "numpy_function", "train.Saver", LOADER),
    *("placeholder", "placeholder_with_default", "data.make_one_shot_iterator", "reset_default_graph"),
}
_OPTIMIZER_INTERNALS = re.compile(
    r"_(resource_)?apply_(dense|sparse)|_create_slots|_zeros_slot|_lr(_t)?|_learning_rate"
)
_USES_SCOPES = re.compile(
    r"(?i)(?!initializers\.|graph_util\.|train\.(list|load)_|.*_initialized).*(variable(?!s_initializer)|optimizer|movingaverage|template|feature_column|warm_start)"
)
# These parts of slim find variables in collections, and make none in a scope.
_DRIVES_OR_READS = re.compile(
    r"contrib\.slim\.(python\.slim\.)?(data\w*|evaluation|parallel_reader|prefetch_queue|queues"
    r"|tfexample_decoder|learning\.train(_step)?)\b"
)
_HARMLESS = re.compile(
    r"data\.|distribute\.cluster_resolver\.|control_dependencies|group|no_op|name_scope|device|TensorArray"
    r"|hessians|Variable$|lookup\.TextFileIndex|io\.read_file|.*_initializer$"
)
_FIT_FOR_STEPS = re.compile(r"random\.set_seed|.*check_numerics|(numpy|py)_function|train\.Coordinator")
# These may stay on `tf.compat.v1`, or get an eager form once the program is out of graph mode.
_NEEDS_NO_GRAPH = re.compile(
    r"(app|flags|logging|gfile|python_io|test)\.|io\.tf_record|python\.(platform|lib\.io|client\.device_lib)"
)
_ADD_ON = re.compile(
    r"\b(tensor(?!board)|tf(?!_?record|idf)|keras|sonnet|edward|zhusuan|prettytensor|horovod|gpflow)"
)
# Keras 3 computes these as Keras 2 did, and they keep no state.
_PURE_KERAS = re.compile(
    r"keras\.(regularizers\.(l1|l2|l1_l2|L1|L2|L1L2)|constraints\.(MaxNorm|MinMaxNorm|NonNeg|UnitNorm)"
    r"|activations\.(elu|exponential|linear|relu|selu|sigmoid|softmax|softplus|softsign|tanh))$"
)
_UNLIKE_IN_A_TRACE = re.compile(
    r"keras|.*check_numerics|.*verify_tensor|lookup\.(?!TextFileIndex)|random\.set_|Graph$"
)


@per_module
def to_tracing(project: Project, module: Module) -> list[Refusal]:
    """Why an Estimator that loads this module cannot leave graph mode."""
    uses = (mention for mention in _uses(project, module) if not _is_rewritten(mention))
    found = _unfit(project, module, uses, _is_fit)
    found += _of_libraries(module, _add_ons(project, module))
    if mentions(project, module):
        found += [
            *_graph_members(project, module),
            *_settings(module, _ESTIMATOR_KEYWORDS),
            *_counters(module),
        ]
    return found


@per_module
def to_steps(project: Project, module: Module) -> list[Refusal]:
    """The same for a program with a Session, as far as names alone tell."""
    uses = (mention for mention in _uses(project, module) if not is_of_a_driver(mention))
    found = _unfit(project, module, uses, _is_fit_for_steps)
    found += _of_libraries(module, (s for s in _add_ons(project, module) if _ADD_ON.search(ast.unparse(s))))
    if mentions(project, module):
        found += _settings(module, _GRAPH_KEYWORDS)
    return found


@per_module
def to_sharing(project: Project, module: Module) -> list[Refusal]:
    """Why a script that stays in graph mode cannot have its scopes and variables in the store."""
    found = []
    for mention in _uses(project, module):
        form, symbol = form_of(mention), mention.name.symbol
        if form and form.works_in_graph_mode:
            why = (
                form.refusal(project, mention) or _hidden_scope_user(project, module, mention)
                if form.uses_scopes
                else None
            )
        elif mention.name.route is Route.SUPPORT:
            source = mention.name.support and mention.name.support[0]
            why = "keeps its variables in the graph" if not form and source and not source.is_native else None
        elif symbol and _DRIVES_OR_READS.match(symbol.name):
            why = None
        else:
            uses_scopes = symbol and (symbol.needs is not Needs.NOTHING or _USES_SCOPES.match(symbol.name))
            why = (
                "keeps its variables in the graph"
                if uses_scopes or form and form.member != "Scaffold"
                else None
            )
        if why:
            found.append(Obstacle.SHARED_CODE.at(module.location(mention.node), f"`{_shown(mention)}` {why}"))
    return found


def is_assertion(mention: Mention) -> bool:
    symbol = mention.name.symbol
    return symbol is not None and symbol.kind is Kind.EFFECT and "assert" in symbol.name.lower()


def is_optimizer_state(node: ast.Attribute) -> bool:
    """An optimizer's `variables` is a method, and a layer's is not."""
    return node.attr == "variables" and getattr(parent(node), "func", None) is node


def _is_rewritten(mention: Mention) -> bool:
    symbol = mention.name.symbol
    return bool(mention.call and symbol and symbol.name in _REWRITTEN or public_spelling(mention))


def _uses(project: Project, module: Module) -> Iterator[Mention]:
    """An alias of a module is judged where it is used, and a name that is blocked fails only there."""
    for mention in mentions(project, module):
        is_alias = (
            isinstance(parent(mention.node), ast.Assign)
            and mention.name.symbol
            and mention.name.symbol.is_module
        )
        if not is_alias and mention.name.route is not Route.CONTRIB:
            yield mention


def _unfit(
    project: Project, module: Module, uses: Iterable[Mention], is_fit: Callable[[Mention], bool]
) -> list[Refusal]:
    found = []
    for mention in uses:
        place, form = module.location(mention.node), form_of(mention)
        if form and (refusal := form.refusal(project, mention)):
            reason = f"`{_shown(mention)}` outside graph mode {refusal}"
            found.append(Obstacle.UNSUPPORTED_ARGUMENT.at(place, reason))
        elif not form and not is_fit(mention):
            reason = f"`{_shown(mention)}` has no form outside graph mode yet"
            found.append(Obstacle.GRAPH_ONLY_CALL.at(place, reason))
    return found


def _is_fit(mention: Mention) -> bool:
    name, symbol = mention.name, mention.name.symbol
    if name.route is Route.SUPPORT:
        return bool(name.support and name.support[0].is_native and name.support[0].name != "seeds")
    if _is_public(mention) and _is_keras_helper(symbol.name if symbol else name.spelling):
        return True
    if not _is_public(mention) or _UNLIKE_IN_A_TRACE.match(symbol.name if symbol else name.spelling):
        return False
    if symbol is None:
        return not name.spelling.endswith("_function")
    is_stateless = symbol.kind in (Kind.HOST, Kind.PURE, Kind.RANDOM) or bool(_HARMLESS.match(symbol.name))
    return is_stateless or is_assertion(mention) and mention.call is not None


def _is_fit_for_steps(mention: Mention) -> bool:
    """A step runs only what it needs, so effects are fit too."""
    name, symbol = mention.name, mention.name.symbol
    if name.route is Route.SUPPORT:
        return _is_fit(mention) or name.spelling == SEED and mention.call is not None
    if (
        KERAS_HELPERS.match(name.written)
        or symbol
        and (symbol.name in SWITCHES or _NEEDS_NO_GRAPH.match(name.spelling))
    ):
        return True
    is_effect = symbol and symbol.kind is Kind.EFFECT and not symbol.name.startswith("summary.")
    return _is_fit(mention) or _is_public(mention) and bool(is_effect or _FIT_FOR_STEPS.match(name.spelling))


def _is_keras_helper(name: str) -> bool:
    return bool(KERAS_HELPERS.match(name) or _PURE_KERAS.match(name))


def _is_public(mention: Mention) -> bool:
    """After `import tensorflow.compat.v1 as tf`, what TF2 spells alike is left for the import to change."""
    is_alike = mention.name.route is Route.V1 and is_through_tf(mention) and is_spelled_natively(mention)
    return is_alike or mention.name.route in (Route.BARE, Route.V2)


def _of_libraries(module: Module, imports: Iterable[ast.stmt]) -> list[Refusal]:
    reason = "this library may build on TF1's graphs"
    return [Obstacle.UNFOLLOWED_CODE.at(module.location(statement), reason) for statement in imports]


def _graph_members(project: Project, module: Module) -> Iterator[Refusal]:
    names = names_of(project, module)
    for word in sorted(GRAPH_MEMBERS & module.index.attributes.keys()):
        for node in module.index.attributes[word]:
            owner = ast.unparse(node.value)
            is_name = word == "op" and getattr(parent(node), "attr", "") == "name"  # see `estimators/`
            if is_optimizer_state(node):
                continue
            if not (is_name or owner == "self" or owner.endswith("_list") or names.resolve(node)):
                reason = f"`.{word}` may be something that only graph mode has"
                yield Obstacle.GRAPH_ONLY_CALL.at(module.location(node), reason)


def _settings(module: Module, keywords: set[str]) -> Iterator[Refusal]:
    for node in module.nodes_of(ast.keyword, ast.Attribute, ast.FunctionDef, ast.alias):
        word = getattr(node, "attr", "") or getattr(node, "name", "") or ""
        if (
            isinstance(node, ast.keyword)
            and node.arg in keywords
            and getattr(node.value, "value", 0) is not None
        ):
            reason = f"`{node.arg}=` works otherwise outside graph mode"
            yield Obstacle.UNSUPPORTED_ARGUMENT.at(module.location(node), reason)
        elif _OPTIMIZER_INTERNALS.fullmatch(word) and not _is_own_field(node):
            yield Obstacle.GRADIENTS.at(module.location(node), f"only TF1's own optimizers have `{word}`")


def _is_own_field(node: ast.AST) -> bool:
    """`self._lr`, in a class that derives from no optimizer."""
    bases = (ast.unparse(b) for above in ancestors(node) for b in getattr(above, "bases", ()))
    is_on_self = isinstance(node, ast.Attribute) and ast.unparse(node.value) == "self"
    return is_on_self and not any("Optimizer" in base for base in bases)


def _counters(module: Module) -> Iterator[Refusal]:
    for node in module.nodes_of(ast.Global, ast.Nonlocal):
        reason = "model code runs more than once, and this may keep count"
        yield Obstacle.BUILD_TIME_VALUE.at(module.location(node), reason)


def _add_ons(project: Project, module: Module) -> Iterator[ast.stmt]:
    """The imports of libraries that may build graphs of their own."""
    for statement in module.index.imports:
        names = (
            [statement.module or ""]
            if isinstance(statement, ast.ImportFrom)
            else [a.name for a in statement.names]
        )
        packages = {name.partition(".")[0] for name in names if not name.endswith(SUPPORT)}
        if "keras" in packages and _has_only_helpers(project, module):
            packages.remove("keras")
        unknown = packages - _NO_GRAPHS - sys.stdlib_module_names
        if not getattr(statement, "level", 0) and any(not project.find(module, name) for name in unknown):
            yield statement


def _has_only_helpers(project: Project, module: Module) -> bool:
    return all(_is_keras_helper(f"keras.{name}") for _, name in keras_references(project, module))


def _hidden_scope_user(project: Project, module: Module, mention: Mention) -> str | None:
    """Another library's variables would no longer be named after a scope that the store keeps."""
    block = parent(parent(mention.call) or mention.node) if mention.call else None
    if not isinstance(block, ast.With) or not any(_add_ons(project, module)):
        return None
    names = names_of(project, module)
    calls = (node for node in ast.walk(block) if isinstance(node, ast.Call))
    if all((names.resolve(call.func) or "").startswith("tensorflow.") for call in calls):
        return None
    return "may hold variables of another library"


def _shown(mention: Mention) -> str:
    name = mention.name
    return f"tf1_support.{name.spelling}" if name.route is Route.SUPPORT else f"tf.{name.spelling}"
