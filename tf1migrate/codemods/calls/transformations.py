"""contrib.data and the deprecated data.experimental functions, as Dataset methods."""

from __future__ import annotations

import ast
from collections.abc import Callable

from tf1migrate.analysis.origins import is_none, last_word, taker_of
from tf1migrate.codemods.calls.call import Call, as_lambda, rewrites_call
from tf1migrate.codemods.calls.constants import UNKNOWN, constant, is_repeatable
from tf1migrate.core.edits import hole
from tf1migrate.core.imports import TF
from tf1migrate.core.rules import Rule

DATASET_METHODS = Rule(
    "dataset-methods",
    "contrib.data and deprecated data.experimental functions become Dataset methods.",
    "contrib is gone, and tf.data now fuses the plain methods by itself. Parsing is faster after batching, "
    "which is left to you: in place of `.map(parse).batch(n)` with tf.io.parse_single_example, write "
    "`.batch(n).map(parse)` with tf.io.parse_example. The batches are the same if every feature is a "
    "FixedLenFeature, the rest of `parse` works element by element, and no step between the two looks at "
    "single examples.",
    before="dataset.apply(tf.contrib.data.map_and_batch(parse, 32))",
    after="dataset.map(parse, num_parallel_calls=tf.data.AUTOTUNE).batch(32)",
)
OUTPUT_SIGNATURE = Rule(
    "output-signature",
    "from_generator takes an output_signature.",
    "output_types and output_shapes are deprecated.",
    before="tf.data.Dataset.from_generator(rows, tf.int64, [None])",
    after="tf.data.Dataset.from_generator(rows, output_signature=tf.TensorSpec([None], tf.int64))",
)

_AUTOTUNE = f"{TF}.data.AUTOTUNE"
_DATASET = f"{TF}.data.Dataset"
# The method that takes the same arguments, and its parameters.
_METHODS = {
    "bucket_by_sequence_length": "bucket_by_sequence_length element_length_func bucket_boundaries "
    "bucket_batch_sizes padded_shapes padding_values pad_to_bucket_boundary no_padding drop_remainder",
    "dense_to_ragged_batch": "ragged_batch batch_size drop_remainder row_splits_dtype",
    "dense_to_sparse_batch": "sparse_batch batch_size row_shape",
    "enumerate_dataset": "enumerate start",
    "group_by_window": "group_by_window key_func reduce_func window_size window_size_func",
    "ignore_errors": "ignore_errors log_warning",
    "rejection_resample": "rejection_resample class_func target_dist initial_dist seed",
    "scan": "scan initial_state scan_func",
    "take_while": "take_while predicate",
    "unbatch": "unbatch",
    "unique": "unique",
}


def _symbols(*names: str) -> list[str]:
    return [f"{home}.{name}" for home in ("contrib.data", "data.experimental") for name in names]


def _map_and_batch(call: Call) -> str:
    call.drop("num_parallel_batches")
    calls = call.optional("num_parallel_calls", _AUTOTUNE)
    mapped = f"map({call['map_func']}, num_parallel_calls={calls})"
    return f"{mapped}.batch({call['batch_size']}{call.keywords('drop_remainder')})"


def _interleave(call: Call) -> str:
    call.drop("buffer_output_elements", "prefetch_input_elements")
    options = {"num_parallel_calls": _AUTOTUNE}
    sloppy = call.get("sloppy")
    if sloppy and not isinstance(sloppy, ast.Constant):
        options["deterministic"] = f"not {call['sloppy']}"
    elif constant(call.file, sloppy, call.short_name == "sloppy_interleave"):
        options["deterministic"] = "False"
    if isinstance(sloppy, ast.Constant):
        call.drop("sloppy")
    return call.to("interleave", "map_func cycle_length block_length", {}, **options)


def _shuffle_and_repeat(call: Call) -> str:
    return f"shuffle({call['buffer_size']}{call.keywords('seed')}).repeat({call.optional('count', '')})"


def _sliding_window(call: Call) -> str | None:
    if not is_repeatable(call.get("window_size")):
        return None
    size, shift = call["window_size"], call.optional(call.first("window_shift", "stride"), "1")
    windows = f"window({size}, shift={shift}{call.keywords(stride='window_stride')}, drop_remainder=True)"
    # Each part of a tuple or dict element has a window of its own.
    joined = f"{_DATASET}.zip(parts if len(parts) > 1 else parts[0])"
    return f"{windows}.flat_map(lambda *parts: {joined}.batch({size}, drop_remainder=True))"


_CHAINS: dict[str, Callable[[Call], str | None]] = {
    "map_and_batch": _map_and_batch,
    "parallel_interleave": _interleave,
    "sloppy_interleave": _interleave,
    "shuffle_and_repeat": _shuffle_and_repeat,
    "sliding_window_batch": _sliding_window,
    "batch_and_drop_remainder": lambda call: call.to("batch", "batch_size", drop_remainder="True"),
    "padded_batch_and_drop_remainder": lambda call: call.to(
        "padded_batch", "batch_size padded_shapes padding_values", drop_remainder="True"
    ),
    "parse_example_dataset": lambda call: (
        f"map(lambda records: {TF}.io.parse_example(records, {call['features']})"
        f"{call.keywords('num_parallel_calls')})"
        if "records" not in ast.unparse(call.node)
        else None
    ),
}


@rewrites_call(DATASET_METHODS, *_symbols(*_METHODS, *_CHAINS))
def transformation(call: Call) -> str | None:
    if call.short_name in _METHODS:
        method, _, parameters = _METHODS[call.short_name].partition(" ")
        chain: str | None = call.to(method, parameters)
    else:
        chain = _CHAINS[call.short_name](call)
    if chain is None:
        return None
    user = taker_of(call.node)
    if isinstance(user, ast.Call) and len(user.args) + len(user.keywords) == 1:
        if isinstance(user.func, ast.Attribute) and user.func.attr == "apply":
            call.replaces = user
            return f"{hole(user.func.value)}.{chain}"
        if user.func is call.node and user.args and is_repeatable(user.args[0]):
            call.replaces = user
            return f"{hole(user.args[0])}.{chain}"
    return as_lambda(call, "dataset", f"dataset.{chain}")


@rewrites_call(DATASET_METHODS, *_symbols("Counter"))
def counter(call: Call) -> str:
    return call.to(f"{_DATASET}.counter", "start step dtype")


@rewrites_call(DATASET_METHODS, *_symbols("RandomDataset"))
def random_dataset(call: Call) -> str:
    return call.to(f"{_DATASET}.random", "seed")


@rewrites_call(DATASET_METHODS, *_symbols("sample_from_datasets"))
def sample(call: Call) -> str:
    return call.to(f"{_DATASET}.sample_from_datasets", "datasets weights seed stop_on_empty_dataset")


@rewrites_call(DATASET_METHODS, *_symbols("choose_from_datasets"))
def choose(call: Call) -> str:
    stop = call.optional("stop_on_empty_dataset", "False")
    parameters = "datasets choice_dataset stop_on_empty_dataset"
    return call.to(f"{_DATASET}.choose_from_datasets", parameters, stop_on_empty_dataset=stop)


@rewrites_call(DATASET_METHODS, *_symbols("get_single_element"))
def single_element(call: Call) -> str:
    return f"{call['dataset']}.get_single_element()"


@rewrites_call(OUTPUT_SIGNATURE, "data.Dataset.from_generator")
def from_generator(call: Call) -> str | None:
    types = call.get("output_types")
    signature = types and _signature(call, types, call.get("output_shapes"))
    if not signature:
        return None
    call.drop("output_types", "output_shapes")
    generator = f"{call['generator']}{call.keywords('args')}"
    return f"{_DATASET}.from_generator({generator}, output_signature={signature})"


def _signature(call: Call, types: ast.expr, shapes: ast.expr | None) -> str | None:
    """One TensorSpec for each dtype, where both structures are written out in the call."""
    if shapes and is_none(shapes) and not isinstance(types, ast.Tuple | ast.Dict):
        shapes = None
    if isinstance(types, ast.Tuple):
        inner = shapes.elts if isinstance(shapes, ast.Tuple) else [] if shapes else [None] * len(types.elts)
        specs = [_signature(call, dtype, shape) for dtype, shape in zip(types.elts, inner, strict=False)]
        if len(inner) != len(types.elts) or None in specs:
            return None
        return f"({', '.join(filter(None, specs))}{',' * (len(specs) == 1)})"
    if isinstance(types, ast.Dict):
        return _dict_signature(call, types, shapes)
    if not (call.file.names.resolve(types) or "").startswith(("tensorflow.", "numpy.")):
        return None
    if isinstance(shapes, ast.Call) and last_word(shapes.func) == "TensorShape" and len(shapes.args) == 1:
        shapes = shapes.args[0]
    return f"{TF}.TensorSpec({hole(shapes) if shapes else None}, {hole(types)})"


def _dict_signature(call: Call, types: ast.Dict, shapes: ast.expr | None) -> str | None:
    by_key: dict[object, ast.expr] = {}
    if isinstance(shapes, ast.Dict):
        by_key = {k and ast.dump(k): value for k, value in zip(shapes.keys, shapes.values, strict=True)}
    entries = []
    for key, dtype in zip(types.keys, types.values, strict=True):
        if key is None or (shapes and ast.dump(key) not in by_key) or constant(call.file, key) is UNKNOWN:
            return None
        spec = _signature(call, dtype, by_key.get(ast.dump(key)))
        if spec is None:
            return None
        entries.append(f"{hole(key)}: {spec}")
    return f"{{{', '.join(entries)}}}"
