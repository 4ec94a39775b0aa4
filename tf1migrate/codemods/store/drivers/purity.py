"""Which calls of other libraries can be made again with no harm, when model code is traced again.

Printing, logging and random draws are among them: `tf1_support/replays.py` sees to those.
"""

from __future__ import annotations

import ast
import re

from tf1migrate.analysis.origins import called_word, given, last_word, text_of
from tf1migrate.analysis.scopes import ancestors

_REPEATABLE = re.compile(
    r"builtins\.(?!(open|input|raw_input|exit|quit|exec|next|breakpoint|locals|globals)$).*"
    r"|numpy\.(?!save|.*\.(shuffle|set_state)$|put|copyto|place|fill_diagonal|set).*"
    r"|scipy\.(?!.*(save|write)).*"
    r"|(math|re|collections|itertools|functools|operator|copy|string|glob|fractions|numbers|inspect|typing"
    r"|contextlib|warnings|pprint|os\.path|ast|easydict|types|datetime|tqdm|six(?!.*(dump|input|url)))\..*"
    r"|random\.(?!shuffle|setstate).*|importlib\.import_module"
    r"|(absl\.)?logging\.(debug|info|log|vlog|warn|warning|getLogger)"
    r"|os\.(listdir|getenv|environ\.get|getcwd|cpu_count)|multiprocessing\.cpu_count|time\.(time|strftime)"
    r"|\w*([pP]ickle|json|yaml)\.(\w*load\w*|dumps)|sys\.stdout\.(write|flush)|tf1_support\.(python2|numpy_1)\..*"
)
_REPEATABLE_IN_TENSORFLOW = re.compile(
    r"(?i)(?!tf1_support).*(shape|spec|dimension|dtype|feature|options|initializer|regularizer|graphkeys|nest\."
    r"|compat\.as_|gfile\.(exists|glob|listdir|isdir)|get_logger|is_tensor|get_static_value|test\.is_|initializers\.|contrib\.(slim|layers)).*"
    r"|tf1_support\.hparam\..*"
)
_METHODS = {
    *(name for kind in (str, bytes, float, int, frozenset) for name in dir(kind)),
    *("get", "items", "keys", "values", "copy", "group", "groups", "match", "search", "sub", "findall"),
    *(
        "get_shape",
        "as_list",
        "is_fully_defined",
        "is_compatible_with",
        "num_elements",
        "with_rank",
        "with_rank_at_least",
    ),
    *("merge_with", "concatenate", "assert_has_rank", "assert_is_compatible_with", "assert_is_fully_defined"),
    *(
        "astype",
        "reshape",
        "transpose",
        "flatten",
        "ravel",
        "squeeze",
        "tolist",
        "item",
        "dot",
        "mean",
        "std",
    ),
    *("sum", "max", "min", "argmax", "any", "all", "nonzero", "round", "clip", "repeat", "prod", "swapaxes"),
    *("tocoo", "tocsr", "tolil", "todense", "toarray", "count_nonzero", "multiply", "as_numpy_dtype"),
    *("rand", "randn", "randint", "uniform", "normal", "standard_normal", "random", "choice", "permutation"),
    *("debug", "info", "warn", "warning", "log", "__init__", "strftime", "isoformat"),
}
_CLOCKS = re.compile(r"time\.(time|strftime)|datetime\..*(now|today)")
_SPEAKING = ("print", "debug", "info", "log", "warning")
_GENERATORS = (".RandomState", ".default_rng", ".Random", ".SystemRandom")
_READS = ("read", "readline", "readlines", "close")
CHANGES = {
    "append",
    "extend",
    "insert",
    "pop",
    "remove",
    "clear",
    "update",
    "setdefault",
    "add",
    "sort",
    "reverse",
}


def is_repeatable(library: str, call: ast.Call) -> bool:
    if _CLOCKS.fullmatch(library):
        return any(called_word(above) in _SPEAKING for above in ancestors(call))
    if shuffles_a_name([library], call):  # a change in place, which is judged at the name
        return True
    if library.endswith(_GENERATORS):
        return bool(call.args or call.keywords)  # with no seed, each is another
    if library == "builtins.print" and (file := given(call, -1, "file")):
        return last_word(file) in ("stdout", "stderr")
    return _opens_to_read(library, call) or bool(_REPEATABLE.fullmatch(library))


def shuffles_a_name(libraries: list[str], call: ast.Call) -> bool:
    is_shuffle = any(library in ("random.shuffle", "numpy.random.shuffle") for library in libraries)
    return is_shuffle and isinstance(next(iter(call.args), None), ast.Name)


def is_repeatable_in_tensorflow(name: str, call: ast.Call) -> bool:
    return _opens_to_read(name, call) or bool(_REPEATABLE_IN_TENSORFLOW.fullmatch(name))


def is_repeatable_method(name: str, is_fresh: bool) -> bool:
    """Of an object that the analysis does not follow. A fresh one is made by the same code."""
    return name in _METHODS or is_fresh and (name in CHANGES or name in (*_READS, "fill", "shuffle"))


def _opens_to_read(library: str, call: ast.Call) -> bool:
    mode = given(call, 1, "mode")
    is_for_reading = mode is None or set(text_of(mode) or "w") <= set("rbtU")
    return (library.endswith((".open", "GFile")) or library == "h5py.File" and bool(mode)) and is_for_reading
