"""What TensorFlow's functions, methods and attributes give."""

from __future__ import annotations

import ast
import re
from functools import cache

from tf1migrate.analysis.origins import given as given_as
from tf1migrate.analysis.points_to import managers
from tf1migrate.analysis.points_to.heap import Heap
from tf1migrate.analysis.points_to.values import ANY, MODEL, NOTHING, TENSORS, Sort, Value, Values, one, sorts
from tf1migrate.analysis.tf_references import Route, classify
from tf1migrate.catalog import support
from tf1migrate.catalog.symbols import Kind, canonical
from tf1migrate.core.imports import SUPPORT

PLACEHOLDERS = ("placeholder", "placeholder_with_default", canonical("sparse_placeholder"))
SESSIONS = ("Session", "InteractiveSession")
STATIC = ("shape", "get_shape", "dtype", "name", "trainable", "output_size", "state_size", "element_spec")
TENSOR_INFO = "saved_model.build_tensor_info"  # its tensor takes its place
SIGNATURES = tuple(
    f"saved_model.{kind}_signature_def" for kind in ("build", "predict", "classification", "regression")
)

SEED = "seeds.set_random_seed"
# These work on arrays, and have no part in a model.
KERAS_HELPERS = re.compile(
    r"keras\.(datasets|preprocessing\.(sequence|text)|utils\.(to_categorical|get_file|pad_seq))"
)

_PACKAGES = ("tensorflow", "tf_slim", SUPPORT)
_OLD_PYTHON = (f"{SUPPORT}.python2.", f"{SUPPORT}.numpy_1.")  # they stand for builtins and operators
_HOST_SUPPORT = re.compile(
    r"(input_data|datasets_base|vocabulary|hparam|checkpoints)\.|seeds\.set_|crf\.viterbi"
)
_SHAPE_HELPERS = ("last_dimension", "first_dimension", "channel_dimension", "two_element_tuple")
_SORTS = {
    Sort.SESSION: (*SESSIONS, "get_default_session"),
    Sort.CONFIG: ("ConfigProto", "GPUOptions"),
    Sort.SAVER: ("train.Saver",),
    Sort.WRITER: ("summary.FileWriter",),
    Sort.PROFILE: ("RunOptions", "RunMetadata"),
    Sort.GRAPH: ("get_default_graph",),
}
# By the last word of a function or a method. The first that matches holds.
_WORDS = [
    (re.compile(pattern), sort)
    for pattern, sort in (
        (
            r"(get_|model_|local_)?[vV]ariable|(get|create|get_or_create)_global_step|average|get_slot",
            Sort.VARIABLE,
        ),
        (r"initialize_\w*(variables|tables)", Sort.INITIALIZER),
        (r"make_\w+_iterator|from_structure|from_string_handle", Sort.ITERATOR),
        (r"zero_state|get_next|zeros|ones|constant|fill|(random_)?(normal|uniform)", Sort.SOURCE),
        (r"Sparse\w+|IndexedSlices|\w+StateTuple", Sort.TENSOR),
        (r"(?!make_)\w*_(initializer|regularizer)", Sort.MAKER),
        (r"[A-Z]\w+|\w*(_scope|_table\w*|template)(_v2)?", Sort.OBJECT),
        (
            r"reduce_\w+|arg(max|min)|\w*(softmax|sigmoid|_loss|entropy\w*)|minimize|apply(_gradients)?|group"
            r"|no_op|assign\w*|scatter_\w+|merge(_all)?|scalar|histogram|matmul|add(_n)?|multiply|subtract|cast"
            r"|equal|relu|tanh|dense|fully_connected|reshape|squeeze|concat|stack|transpose|identity|sqrt|exp"
            r"|embedding_lookup|l2_normalize|in_top_k|\w+_decay|create_train_op|optimize_loss|make_initializer"
            r"|string_handle",
            Sort.SINGLE,
        ),
    )
]
_VARIABLE_LISTS = re.compile(r"(global|local|trainable|model|all|moving_average|get)_(\w+_)?variables\w*")


@cache
def name_of(full: str) -> str | None:
    """The catalogue's name, or `tf1_support.module.member`. None for another library's."""
    if full.partition(".")[0] not in _PACKAGES or full.startswith(_OLD_PYTHON):
        return None
    name = classify(full)
    if name.route is Route.SUPPORT:
        return canonical("set_random_seed") if full.endswith(SEED) else full
    return name.symbol.name + name.written[len(name.spelling) :] if name.symbol else name.written


@cache
def is_host(full: str) -> bool:
    """Whether it is plain Python that makes no tensor."""
    name = classify(full)
    if name.route is Route.SUPPORT:
        module = support.modules().get(name.spelling.partition(".")[0])
        return not module or "tensorflow" not in module.packages or bool(_HOST_SUPPORT.match(name.spelling))
    if name.written.endswith(_SHAPE_HELPERS) or KERAS_HELPERS.match(name.written):
        return True
    if name.written.startswith("python.ops."):
        return False
    if name.symbol is None:
        return name.written.startswith(("config.", "debugging.set_", "get_logger", "random.set_"))
    if name.symbol.name.endswith(("name_scope", "arg_scope", "control_dependencies")):
        return False
    return name.symbol.kind is Kind.HOST or name.symbol.name.startswith(("Summary", "train.Coordinator"))


def lists_variables(name: str, call: ast.Call) -> bool:
    word = "" if name.startswith("initializers.") else name.rpartition(".")[2]
    key = ast.unparse((call.args or call.keywords or [call])[0]) if word.startswith("get_collection") else ""
    return bool(_VARIABLE_LISTS.fullmatch(word)) or "variables" in key.lower()


def result_of(heap: Heap, full: str, call: ast.Call, arguments: Values) -> Values:
    name = name_of(full) or ""
    if sort := next((sort for sort, names in _SORTS.items() if name in names), None):
        return one(sort)
    if name in PLACEHOLDERS or name == "Graph":
        return one(Sort.GRAPH if name == "Graph" else Sort.INPUT, call)
    if name == "train.global_step":
        return NOTHING
    if name == TENSOR_INFO or name in SIGNATURES:
        return arguments if name == TENSOR_INFO else heap.box(call, arguments)
    if name.startswith("add_to_collection"):
        entry = given_as(call, 1, "value")
        heap.put(Sort.GRAPH, ANY, heap.facts.values[entry] if entry else arguments)
    if name.startswith("initializers.") and not is_host(full):
        return one(Sort.INITIALIZER if "variables" in name or "tables" in name else Sort.MAKER)
    word, given = full.rpartition(".")[2], heap.facts.within(arguments)
    if is_host(full):
        if word.endswith(("nitializer", "egularizer")) or name.startswith("initializers."):
            return one(Sort.MAKER)
        is_passed = sorts(given) & MODEL and "nest." in name
        return frozenset(given) | heap.box(call, frozenset(given)) if is_passed else NOTHING
    if name == "group" and sorts(given) & MODEL == {Sort.INITIALIZER}:
        return one(Sort.INITIALIZER)
    if word == "cast" and Sort.VARIABLE in sorts(given):  # it may give the variable itself
        return one(Sort.TENSOR)
    if "metrics." in name:
        return heap.row(call, [one(Sort.SINGLE)] * 2)
    return one(Sort.OBJECT) if name.startswith("data.Dataset.") else _by_word(heap, word, call)


def result_of_method(heap: Heap, owner: Value, word: str, call: ast.Call) -> Values:
    if owner.sort in TENSORS and word in ("items", "keys", "values"):  # it is a dict
        items = NOTHING if word == "keys" else heap.item(frozenset([owner]), ANY)
        return heap.box(call, heap.row(call, [NOTHING, items]) if word == "items" else items)
    if owner.sort in MODEL:
        return (
            NOTHING
            if word in (*STATIC, "eval", "run", "set_shape", "get_slot_names")
            else _by_word(heap, word, call)
        )
    if owner.sort is Sort.SUPERVISOR and word in managers.OPENERS:
        return one(Sort.SESSION)
    if word == "as_graph_def":
        return one(Sort.GRAPH)
    return frozenset([owner]) if word in ("as_default", "__enter__") else NOTHING


def attribute_of(owner: Value, name: str) -> Values:
    if name in ("graph", "graph_def"):
        return one(Sort.GRAPH)
    if owner.sort in (Sort.SUPERVISOR, Sort.HOOK):
        return managers.attribute_of(name)
    if owner.sort is Sort.CONFIG:
        return frozenset([owner])
    if owner.sort not in MODEL or name in STATIC:
        return NOTHING
    if name in ("initializer", "init"):
        return one(Sort.SINGLE if owner.sort is Sort.ITERATOR else Sort.INITIALIZER)
    if owner.sort in (Sort.SOURCE, Sort.PIECE) and name in ("c", "h"):
        return one(Sort.PIECE, owner.at)
    if name == "op":
        return frozenset([owner])
    return one(Sort.TENSOR if owner.sort in TENSORS else Sort.OBJECT)


def _by_word(heap: Heap, word: str, call: ast.Call) -> Values:
    if word == "variables_to_restore":
        heap.put(named := Value(Sort.DICT, call), ANY, one(Sort.VARIABLE))
        return frozenset([named])
    if word == "variables" or lists_variables(word, call):
        return heap.box(call, one(Sort.VARIABLE))
    if word.startswith("get_collection"):
        return heap.box(call, heap.get(Sort.GRAPH, ANY) | one(Sort.TENSOR))
    if word in ("split", "unstack", "gradients"):
        return heap.box(call, one(Sort.TENSOR))
    if word == "convert_collection_to_dict":
        heap.put(named := Value(Sort.DICT, call), ANY, one(Sort.TENSOR))
        return frozenset([named])
    if word == "average_name":
        return one(Sort.TEXT)
    if word == "compute_gradients":
        return heap.box(call, heap.row(call, [one(Sort.TENSOR), one(Sort.VARIABLE)]))
    sort = next((sort for pattern, sort in _WORDS if pattern.fullmatch(word)), Sort.TENSOR)
    return one(sort, call if sort is Sort.SOURCE else None)
