"""Initializers and regularizers, with TF1's defaults."""

from __future__ import annotations

import ast

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.origins import call_of, given, is_none, taker_of
from tf1migrate.analysis.scopes import parent
from tf1migrate.catalog.symbols import bind
from tf1migrate.codemods.calls.arithmetic import may_be_short, padded
from tf1migrate.codemods.calls.call import Call, as_lambda, from_support, rewrites_call
from tf1migrate.codemods.calls.constants import called, constant, is_number, mentions
from tf1migrate.codemods.calls.nn import slim_symbols
from tf1migrate.codemods.calls.randomness import UNSHARED, is_for_one_variable
from tf1migrate.codemods.calls.tensors import dtype_named
from tf1migrate.codemods.calls.vocabulary import uses_name
from tf1migrate.core.edits import hole
from tf1migrate.core.imports import TF, stand_in
from tf1migrate.core.rules import Rule

INITIALIZERS = Rule(
    "initializers",
    "Initializers keep TF1's distributions.",
    "TF2's defaults differ without an error: a standard deviation of 1 becomes 0.05. A Keras initializer "
    "also gives the same values at each call, so one that is shared is made anew for each variable.",
    before="tf.random_normal_initializer()",
    after="tf.random_normal_initializer(stddev=1.0)",
)
REGULARIZERS = Rule(
    "regularizers",
    "The L1 and L2 regularizers of tf.contrib become those of Keras.",
    "contrib's L2 penalty is half of Keras's for the same scale.",
    before="tf.contrib.layers.l2_regularizer(0.01)",
    after="tf.keras.regularizers.L2(0.005)",
)

_KERAS = f"{TF}.keras.initializers"
_NAMED = {
    "glorot_uniform": "GlorotUniform",
    "glorot_normal": "GlorotNormal",
    "he_uniform": "HeUniform",
    "he_normal": "HeNormal",
    "lecun_uniform": "LecunUniform",
    "lecun_normal": "LecunNormal",
}
_IN_COMPAT = {"GlorotUniform": "glorot_uniform", "VarianceScaling": "variance_scaling"}
# contrib widened its truncated normal by sqrt(1.3), and Keras divides by 0.8796...
_CONTRIB_TRUNCATION = 1.3 * 0.87962566103423978**2


def _spellings(name: str) -> tuple[str, ...]:
    return f"{name}_initializer", f"initializers.{name}"


@rewrites_call(INITIALIZERS, *_spellings("zeros"), *_spellings("ones"))
def zeros_or_ones(call: Call) -> str | None:
    return _plain(call, call.to(f"{TF}.{'zeros' if 'zeros' in call.symbol else 'ones'}_initializer", ""))


@rewrites_call(INITIALIZERS, *_spellings("random_normal"))
def normal(call: Call) -> str | None:
    stddev = call.optional("stddev", "1.0")
    return _plain(call, call.to(f"{TF}.random_normal_initializer", "mean stddev seed", stddev=stddev))


@rewrites_call(INITIALIZERS, *_spellings("random_uniform"))
def uniform(call: Call) -> str | None:
    bounds = {"minval": call.optional("minval", "0.0"), "maxval": call.optional("maxval", "1.0")}
    return _plain(call, call.to(f"{TF}.random_uniform_initializer", "minval maxval seed", {}, **bounds))


@rewrites_call(INITIALIZERS, *_spellings("constant"))
def constant_values(call: Call) -> str | None:
    is_verified = constant(call.file, call.get("verify_shape"), False) is True
    call.drop("verify_shape")
    value = padded(call.file, call.get("value"), _variable_shape(call))
    if value:
        call.take("value")
    elif not is_verified and may_be_short(call.file, call.get("value"), _variable_shape(call)):
        return _plain(call, from_support(call, "tf1_ops", "constant_initializer", "value"))
    # Asked for no dtype, TF2 takes the value's own, where TF1 took float32.
    is_untyped = any(given(use, 1, "dtype") is None for use in _calls_of(call))
    if is_untyped and not isinstance(constant(call.file, call.get("value"), 0), float):
        number = f"{stand_in('numpy')}.float32({value or call.optional('value', '0')})"
        return _plain(call, f"{TF}.constant_initializer({number})")
    changed = {"value": value} if value else {}
    return _plain(call, call.to(f"{TF}.constant_initializer", "value", {}, **changed))


@rewrites_call(INITIALIZERS, *_spellings("truncated_normal"))
def truncated_normal(call: Call) -> str | None:
    options = call.keywords("mean", "stddev", "seed")
    direct = call_of(call.node)
    bound = direct and bind(("shape", "dtype"), direct)
    if direct and bound and "shape" in bound:
        call.replaces = direct
        dtype = f", dtype={hole(bound['dtype'])}" if "dtype" in bound else ""
        return _plain(call, f"{TF}.random.truncated_normal({hole(bound['shape'])}{options}{dtype})")
    if _may_make_keras_models(call.module) and not _calls_of(call):
        stddev = "" if "stddev" in call else ", stddev=1.0"
        return _keras(call, f"TruncatedNormal({(options + stddev)[2:]})")
    draw = f"{TF}.random.truncated_normal(shape{options}, dtype=dtype)"
    return None if call.file.graph_mode else _plain(call, _as_function(call, draw))


@rewrites_call(INITIALIZERS, *(f"initializers.{name}" for name in _NAMED))
def named(call: Call) -> str | None:
    name = _NAMED[call.short_name.removesuffix("_initializer")]
    return _keras(call, f"{name}({call.keywords('seed')[2:]})")


@rewrites_call(INITIALIZERS, *_spellings("variance_scaling"))
def variance_scaling(call: Call) -> str | None:
    return _keras(call, call.to("VarianceScaling", "scale mode distribution seed"))


@rewrites_call(INITIALIZERS, *_spellings("orthogonal"))
def orthogonal(call: Call) -> str | None:
    return _keras(call, call.to("Orthogonal", "gain seed"))


@rewrites_call(INITIALIZERS, *slim_symbols("xavier_initializer", "xavier_initializer_conv2d"))
def xavier(call: Call) -> str | None:
    if constant(call.file, call.get("uniform"), True) is not True:
        return _contrib_scaling(call, "1.0", "FAN_AVG")
    call.drop("uniform")
    return _keras(call, f"GlorotUniform({call.keywords('seed')[2:]})")


@rewrites_call(INITIALIZERS, *slim_symbols("variance_scaling_initializer"))
def contrib_variance_scaling(call: Call) -> str | None:
    factor = call.optional("factor", "2.0")
    return _contrib_scaling(call, factor, constant(call.file, call.get("mode"), "FAN_IN"))


def _contrib_scaling(call: Call, factor: str, mode: object) -> str | None:
    is_uniform = constant(call.file, call.get("uniform"), False)
    if not isinstance(is_uniform, bool) or mode not in ("FAN_IN", "FAN_OUT", "FAN_AVG"):
        return None
    call.drop("uniform", "mode")
    scale = factor if is_uniform else f"{factor} * {_CONTRIB_TRUNCATION:.6f}"
    distribution = "uniform" if is_uniform else "truncated_normal"
    return _keras(
        call, f'VarianceScaling({scale}, "{str(mode).lower()}", "{distribution}"{call.keywords("seed")})'
    )


@rewrites_call(REGULARIZERS, *slim_symbols("l1_regularizer", "l2_regularizer"))
def regularizer(call: Call) -> str | None:
    node = call.get("scale")
    scale = constant(call.file, node)
    call.drop("scope")
    is_l1 = call.short_name == "l1_regularizer"
    if not is_number(scale) or call.file.graph_mode:  # Keras takes only a number
        size = f"{TF}.reduce_sum({TF}.abs(w))" if is_l1 else f"{TF}.nn.l2_loss(w)"
        return None if uses_name(call.module, "keras") else as_lambda(call, "w", f"{call['scale']} * {size}")
    if is_l1:
        return f"{TF}.keras.regularizers.L1({call['scale']})"
    half = f"{call['scale']} / 2"
    return f"{TF}.keras.regularizers.L2({scale / 2 if isinstance(node, ast.Constant) else half})"


def _plain(call: Call, code: str | None) -> str | None:
    """The code, unless the program needs what TF2's initializers lack: their own dtype, or partitions."""
    dtype = call.get("dtype")
    is_asked_with_dtype = isinstance(parent(call.node), ast.keyword) or (
        bool(uses := _calls_of(call)) and all(given(use, 1, "dtype") for use in uses)
    )
    if dtype and dtype_named(call.file, dtype) != "float32" and not is_asked_with_dtype:
        return None
    call.drop("dtype")
    return None if _passes_partitions(call.module) else code


def _passes_partitions(module: Module) -> bool:
    if not uses_name(module, "partition_info"):
        return False
    keywords = (n for n in module.nodes_of(ast.keyword) if n.arg == "partition_info")
    return "partition_info" in module.index.reads or not all(is_none(k.value) for k in keywords)


def _may_make_keras_models(module: Module) -> bool:
    if not uses_name(module, r"\w*keras"):
        return False
    is_imported = any("keras" in ast.unparse(statement) for statement in module.index.imports)
    return is_imported or uses_name(module, "models|Model|Sequential")


def _keras(call: Call, construction: str) -> str | None:
    if call.file.graph_mode:  # Keras would fix the values, so initializing again would not draw again
        if not call.symbol.startswith("contrib."):
            return None
        name, _, arguments = construction.partition("(")
        call.is_native, call.note = False, "it needs no tf-slim"
        return _plain(call, f"{TF}.compat.v1.{_IN_COMPAT[name]}_initializer({arguments}")
    code = f"{_KERAS}.{construction}"
    if "seed" in call or is_for_one_variable(call.file, call.node):
        return _plain(call, code)
    if _may_make_keras_models(call.module) and not _calls_of(call):
        return _plain(call, f"{UNSHARED}({code})")  # a Keras model could not save a lambda
    return _plain(call, _as_function(call, f"{code}(shape, dtype)"))


def _as_function(call: Call, draw: str) -> str | None:
    return as_lambda(call, f"shape, dtype={TF}.float32", draw)


def _calls_of(call: Call) -> list[ast.Call]:
    """Where this file calls the initializer itself."""
    above = parent(call.node)
    targets = above.targets if isinstance(above, ast.Assign) else []
    uses = [call.node, *(read for target in targets for read in mentions(call.file, target))]
    return [found for use in uses if (found := call_of(use))]


def _variable_shape(call: Call) -> ast.expr | None:
    if direct := call_of(call.node):
        return given(direct, 0, "shape")
    user = taker_of(call.node)
    is_variable = isinstance(user, ast.Call) and called(call.file, user) == "get_variable"
    return given(user, 1, "shape") if is_variable and isinstance(user, ast.Call) else None
