"""Operations that TF2 has with other arguments or another meaning, in forms that a trace can hold."""

from __future__ import annotations

from functools import partial
from typing import Any, Callable

import tensorflow as tf

from . import store

__all__ = [
    "Print",
    "add_check_numerics_ops",
    "batch_to_space",
    "conv2d_backprop_input",
    "convert_to_tensor_or_indexed_slices",
    "convert_to_tensor_or_sparse_tensor",
    "dropout",
    "embedding_lookup",
    "foldl",
    "fused_batch_norm",
    "map_fn",
    "op_scope",
    "py_func",
    "relu_layer",
    "scan",
    "softmax_cross_entropy_with_logits",
    "sparse_to_dense",
    "to_double",
    "to_float",
    "to_int32",
    "to_int64",
    "where",
    "with_dependencies",
    "xw_plus_b",
]


def where(condition: Any, x: Any = None, y: Any = None, name: str | None = None) -> tf.Tensor:
    """A vector picks whole rows, where `tf.where` would pick columns."""
    if x is None and y is None:
        return tf.where(condition, name=name)
    return tf.raw_ops.Select(condition=condition, x=x, y=y, name=name)


def dropout(
    x: Any,
    keep_prob: Any = None,
    noise_shape: Any = None,
    seed: int | None = None,
    name: str | None = None,
    rate: Any = None,
) -> tf.Tensor:
    return tf.nn.dropout(x, rate if keep_prob is None else 1 - keep_prob, noise_shape, seed, name)


def to_float(x: Any, name: str = "ToFloat") -> tf.Tensor:
    return tf.cast(x, tf.float32, name)


def to_double(x: Any, name: str = "ToDouble") -> tf.Tensor:
    return tf.cast(x, tf.float64, name)


def to_int32(x: Any, name: str = "ToInt32") -> tf.Tensor:
    return tf.cast(x, tf.int32, name)


def to_int64(x: Any, name: str = "ToInt64") -> tf.Tensor:
    return tf.cast(x, tf.int64, name)


def convert_to_tensor_or_indexed_slices(value: Any, dtype: Any = None, name: str | None = None) -> Any:
    return value if isinstance(value, tf.IndexedSlices) else tf.convert_to_tensor(value, dtype, name=name)


def convert_to_tensor_or_sparse_tensor(value: Any, dtype: Any = None, name: str | None = None) -> Any:
    if hasattr(value, "dense_shape") and not isinstance(value, tf.IndexedSlices):
        return tf.SparseTensor.from_value(value)
    return tf.convert_to_tensor(value, dtype, name=name)


def softmax_cross_entropy_with_logits(
    *, labels: Any, logits: Any, dim: int = -1, name: str | None = None, axis: int | None = None
) -> tf.Tensor:
    """The labels get no gradient."""
    axis = dim if axis is None else axis
    return tf.nn.softmax_cross_entropy_with_logits(tf.stop_gradient(labels), logits, axis, name)


def batch_to_space(input: Any, crops: Any, block_size: int, name: str | None = None) -> tf.Tensor:
    return tf.raw_ops.BatchToSpace(input=input, crops=crops, block_size=block_size, name=name)


def conv2d_backprop_input(
    input_sizes: Any,
    filter: Any,
    out_backprop: Any,
    strides: Any,
    padding: str,
    use_cudnn_on_gpu: bool = True,
    data_format: str = "NHWC",
    dilations: Any = None,
    name: str | None = None,
) -> tf.Tensor:
    return tf.nn.conv2d_transpose(
        out_backprop, filter, input_sizes, strides, padding, data_format, dilations, name
    )


def fused_batch_norm(
    x: Any,
    scale: Any,
    offset: Any,
    mean: Any = None,
    variance: Any = None,
    epsilon: float = 0.001,
    data_format: str = "NHWC",
    is_training: bool = True,
    name: str | None = None,
) -> tuple[tf.Tensor, ...]:
    results = tf.raw_ops.FusedBatchNormV3(
        x=x,
        scale=scale,
        offset=offset,
        mean=[] if mean is None else mean,
        variance=[] if variance is None else variance,
        epsilon=max(epsilon, 1.001e-5),
        data_format=data_format,
        is_training=is_training,
        name=name,
    )
    return tuple(results[:3])


def add_check_numerics_ops() -> tf.Operation:
    """Checks each floating-point tensor so far, but for those that wait for a change to a variable."""
    late: set[tf.Operation] = set()
    checked = []
    for operation in tf.no_op().graph.get_operations():
        before = {*(tensor.op for tensor in operation.inputs), *operation.control_inputs}
        if operation.type.startswith(("Assign", "ResourceScatter", "StatefulPartitioned")) or before & late:
            late.add(operation)
        elif not operation.type.startswith("FusedBatchNorm"):  # some of its outputs are scratch space
            checked += [tensor for tensor in operation.outputs if tensor.dtype.is_floating]

    def check() -> tf.Operation:
        with tf.control_dependencies([tf.debugging.check_numerics(t, t.name) for t in checked]):
            # Traces are compared up to their placeholders, and each has other tensors before its inputs.
            return tf.raw_ops.PlaceholderWithDefault(input=True, shape=[]).op

    return store.effect(check)


def xw_plus_b(x: Any, weights: Any, biases: Any, name: str | None = None) -> tf.Tensor:
    return tf.nn.bias_add(tf.matmul(x, weights), biases, name=name or "xw_plus_b")


def relu_layer(x: Any, weights: Any, biases: Any, name: str | None = None) -> tf.Tensor:
    return tf.nn.relu(xw_plus_b(x, weights, biases), name=name or "relu_layer")


def embedding_lookup(
    params: Any,
    ids: Any,
    partition_strategy: str = "mod",
    name: str | None = None,
    validate_indices: bool = True,
    max_norm: Any = None,
) -> tf.Tensor:
    """With "mod", ids are dealt to the tables of a list in turn. TF1 did nothing with `validate_indices`."""
    if isinstance(params, (list, tuple)) and len(params) > 1 and partition_strategy == "mod":
        ids = tf.convert_to_tensor(ids)
        starts = tf.cumsum([tf.shape(table, ids.dtype)[0] for table in params], exclusive=True)
        ids = tf.gather(starts, ids % len(params)) + ids // len(params)
    return tf.nn.embedding_lookup(params, ids, max_norm, name)


def sparse_to_dense(
    sparse_indices: Any,
    output_shape: Any,
    sparse_values: Any,
    default_value: Any = 0,
    validate_indices: bool = True,
    name: str | None = None,
) -> tf.Tensor:
    return tf.raw_ops.SparseToDense(
        sparse_indices=sparse_indices,
        output_shape=output_shape,
        sparse_values=sparse_values,
        default_value=default_value,
        validate_indices=validate_indices,
        name=name,
    )


def map_fn(
    fn: Callable[..., Any],
    elems: Any,
    dtype: Any = None,
    parallel_iterations: int | None = None,
    back_prop: bool = True,
    swap_memory: bool = False,
    infer_shape: bool = True,
    name: str | None = None,
) -> Any:
    results = tf.map_fn(
        fn,
        elems,
        parallel_iterations=parallel_iterations,
        swap_memory=swap_memory,
        infer_shape=infer_shape,
        name=name,
        fn_output_signature=dtype,
    )
    return _with_gradient(back_prop, results)


def scan(
    fn: Callable[..., Any],
    elems: Any,
    initializer: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    infer_shape: bool = True,
    reverse: bool = False,
    name: str | None = None,
) -> Any:
    results = tf.scan(
        fn,
        elems,
        initializer,
        parallel_iterations,
        swap_memory=swap_memory,
        infer_shape=infer_shape,
        reverse=reverse,
        name=name,
    )
    return _with_gradient(back_prop, results)


def foldl(
    fn: Callable[..., Any],
    elems: Any,
    initializer: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    name: str | None = None,
) -> Any:
    return _with_gradient(
        back_prop, tf.foldl(fn, elems, initializer, parallel_iterations, swap_memory=swap_memory, name=name)
    )


def _with_gradient(back_prop: bool, results: Any) -> Any:
    return results if back_prop else tf.nest.map_structure(tf.stop_gradient, results)


def op_scope(values: Any, name: str | None, default_name: str | None = None) -> Any:
    return tf.name_scope(name or default_name or "")


def with_dependencies(dependencies: Any, output_tensor: Any, name: str | None = None) -> tf.Tensor:
    with tf.control_dependencies(dependencies):
        return tf.identity(output_tensor, name=name or "control_dependency")


def Print(
    input_: Any,
    data: Any,
    message: str | None = None,
    first_n: int | None = None,
    summarize: int | None = None,
    name: str | None = None,
) -> tf.Tensor:
    """It prints only in the steps that need its result."""
    settings = {"message": message, "first_n": first_n, "summarize": summarize, "name": name}
    return store.effect(
        partial(tf.raw_ops.Print, input=input_, data=data, **settings), partial(tf.identity, input_, name)
    )


def py_func(
    func: Callable[..., Any], inp: Any, Tout: Any, stateful: bool = True, name: str | None = None
) -> Any:
    """It runs only in the steps that need its results: a stateless op is pruned from the rest."""
    call = partial(tf.numpy_function, func, inp, Tout, name=name)
    return store.effect(partial(call, stateful=stateful), partial(call, stateful=False))
