"""The arguments that standalone Keras took: those of Keras 1, and defaults that later releases changed."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from tf1migrate.analysis.origins import given, is_spread, text_of
from tf1migrate.core.edits import Append, Edit, Remove, Rename, Replace
from tf1migrate.core.imports import stand_in

_WEIGHTS = {
    "init": "kernel_initializer",
    "bias": "use_bias",
    **{f"W_{what}": f"kernel_{what}" for what in ("regularizer", "constraint")},
    **{f"b_{what}": f"bias_{what}" for what in ("regularizer", "constraint")},
}
_WINDOWS = {
    "border_mode": "padding",
    "subsample": "strides",
    "subsample_length": "strides",
    "stride": "strides",
}
_RECURRENT = {
    "output_dim": "units",
    "inner_init": "recurrent_initializer",
    "inner_activation": "recurrent_activation",
    "U_regularizer": "recurrent_regularizer",
    "dropout_W": "dropout",
    "dropout_U": "recurrent_dropout",
}
# Keras 2 took the keywords of Keras 1 until release 2.3.
_KERAS_1 = {
    r"Dense": _WEIGHTS | {"output_dim": "units"},
    r"(Separable)?Conv(olution)?\dD": _WEIGHTS
    | _WINDOWS
    | {"nb_filter": "filters", "filter_length": "kernel_size"},
    r"(Max|Average)Pool(ing)?\dD": _WINDOWS | {"pool_length": "pool_size"},
    r"LSTM|GRU|SimpleRNN": _WEIGHTS | _RECURRENT,
    r"Embedding": {"init": "embeddings_initializer", "W_regularizer": "embeddings_regularizer"},
    r"Dropout|SpatialDropout\dD": {"p": "rate"},
    r"Model": {"input": "inputs", "output": "outputs"},
}
_FIT = {
    "nb_epoch": "epochs",
    "nb_worker": "workers",
    "pickle_safe": "use_multiprocessing",
    "max_q_size": "max_queue_size",
}
_FORMATS = {"tf": '"channels_last"', "th": '"channels_first"', "default": "None"}
_POSITIONS = {  # where the order has changed
    "SGD": "lr momentum decay nesterov",
    "RMSprop": "lr rho epsilon decay",
    "Adagrad": "lr epsilon decay",
    "Adadelta": "lr rho epsilon decay",
    "Adam": "lr beta_1 beta_2 epsilon decay amsgrad",
    "Adamax": "lr beta_1 beta_2 epsilon decay",
    "Nadam": "lr beta_1 beta_2 epsilon schedule_decay",
}
_RATES = {"Adadelta": "1.0", "Adagrad": "0.01", "Adamax": "0.002", "Nadam": "0.002"}
_GATED = ("LSTM", "LSTMCell", "GRU", "GRUCell")


def optimizer_named(word: str) -> str | None:
    return next((name for name in _POSITIONS if name.lower() == word.lower()), None)


def class_edits(call: ast.Call, word: str, is_2_3: bool) -> Iterator[Edit]:
    renamed = next((table for pattern, table in _KERAS_1.items() if re.fullmatch(pattern, word)), {})
    yield from (Rename(k, renamed[k.arg]) for k in call.keywords if k.arg in renamed)
    for keyword in call.keywords:
        if keyword.arg == "dim_ordering" and (code := _FORMATS.get(text_of(keyword.value) or "")):
            yield from (Rename(keyword, "data_format"), Replace(keyword.value, code))
    if is_spread(call):
        return
    keywords = {renamed.get(keyword.arg or "", keyword.arg) for keyword in call.keywords}
    if re.fullmatch(r"Conv(olution)?[23]D", word):
        yield from _kernel_size(call, int(word[-2]), keywords)
    added = []
    if word in _GATED and not is_2_3 and "recurrent_activation" not in keywords and len(call.args) < 3:
        added.append('recurrent_activation="hard_sigmoid"')
    if word.startswith("GRU") and word in _GATED and "reset_after" not in keywords:
        added.append("reset_after=False")
    if optimizer := optimizer_named(word):
        names = _POSITIONS[optimizer].split()
        yield from (
            Rename(a, f"{name}=")
            for a, name in list(zip(call.args, names, strict=False))[2 - (optimizer == "Adagrad") :]
        )
        added += _optimizer_defaults(
            optimizer, has_rate=bool(call.args or keywords & {"lr", "learning_rate"})
        )
    if added:
        yield Append(call, ", ".join(added))


def _kernel_size(call: ast.Call, rank: int, keywords: set[str | None]) -> Iterator[Edit]:
    """`Convolution2D(32, 3, 3)` gave the rows and the columns. The third argument is now the stride."""
    sizes = call.args[1:]
    is_of_keras_2 = "strides" in keywords and not any(k.arg == "subsample" for k in call.keywords)
    if (
        len(sizes) == rank
        and not is_of_keras_2
        and not any(isinstance(s, ast.Tuple | ast.List) for s in sizes)
    ):
        yield Replace(sizes[0], f"({', '.join(ast.unparse(size) for size in sizes)})")
        yield from map(Remove, sizes[1:])


def _optimizer_defaults(optimizer: str, has_rate: bool) -> list[str]:
    rate = [f"learning_rate={_RATES[optimizer]}"] if optimizer in _RATES and not has_rate else []
    return rate + ["initial_accumulator_value=0.0"] * (optimizer == "Adagrad")


def method_edits(call: ast.Call, word: str, package: str) -> Iterator[Edit]:
    if word != "compile":
        yield from (Rename(k, _FIT[k.arg]) for k in call.keywords if k.arg in _FIT)
    elif (argument := given(call, 0, "optimizer")) and (name := optimizer_named(text_of(argument) or "")):
        # By its name, an optimizer has today's defaults and formula.
        arguments = ", ".join(_optimizer_defaults(name, has_rate=False))
        if arguments or name == "RMSprop":
            yield Replace(argument, f"{stand_in(package)}.optimizers.legacy.{name}({arguments})")
