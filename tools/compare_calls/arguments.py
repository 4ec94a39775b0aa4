"""Code for the arguments to try, by the parameter's name. `T` stands for a tensor of the dtype and rank."""

from pathlib import Path

_LINES = Path(__file__).with_name("written_calls.txt").read_text().splitlines()
WRITTEN = dict(line.split(": ", 1) for line in _LINES if not line.startswith("#"))
_BY_NAMES = {
    "axis dim dimension reduction_indices channel_axis": ["0", "-1", "1", "[0]", "None"],
    "axes squeeze_dims reduction_axes": ["[0]", "[0, 1]", "1"],
    "seq_axis seq_dim batch_dims": ["1"],
    "batch_axis batch_dim": ["0"],
    "perm": ["[1, 0]"],
    "shape dims output_shape": ["[2, 4]", "[-1]"],
    "indices ids targets reduction_ids": ["[1, 0]", "[[1], [0]]", "[[1, 0], [0, 1]]"],
    "segment_ids partitions labels": ["T", "[0, 1]"],
    "seq_lengths lengths sequence_length": ["[1, 2]"],
    "mask condition": ["[True, False]", "t('bool', SHAPE)"],
    "k num depth num_segments num_partitions num_or_size_splits num_classes n num_rows nbins": ["2", "1"],
    "num_buckets block_size maxlen max_output_size repeats shift len frame_length frame_step": ["2"],
    "target_height target_width window_length num_lower num_upper num_columns": ["2", "6"],
    "offset_height offset_width pos": ["1"],
    "size begin end multiples crop_size block_shape": ["[1] * RANK", "[2, 2]", "2"],
    "paddings crops": ["[[1, 1]] * RANK", "[[0, 0], [0, 0]]"],
    "ksize ksizes sizes window_shape": ["[1, 2, 2, 1]", "2", "[2, 2]"],
    "strides stride rates rate dilations": ["[1] * RANK", "1", "[1, 2, 2, 1]"],
    "padding": ["'SAME'", "'VALID'"],
    "pooling_type": ["'MAX'", "'AVG'"],
    "filter filters depthwise_filter": ["t(DTYPE, [2] * (RANK - 2) + [SHAPE[-1], 2])"],
    "pointwise_filter": ["t(DTYPE, [1, 1, 2 * SHAPE[-1], 2])"],
    "bias mean variance offset scale": ["t(DTYPE, SHAPE[-1:])"],
    "inputs values tensors t_list": ["[T, T]", "T"],
    "dtype type": ["tf.int64", "tf.float64", "tf.uint8"],
    "out_type output_type out_idx": ["tf.int32", "tf.int64"],
    "clip_value_min min delta": ["1", "0.2"],
    "clip_value_max max clip_norm": ["2"],
    "alpha beta gamma gain epsilon variance_epsilon central_fraction pos_weight max_val max_norm": ["0.5"],
    "contrast_factor saturation_factor iou_threshold": ["0.5"],
    "boxes": ["[[0, 0, 1, 1.0], [0, 0, 0.6, 1], [0.5, 0.5, 2, 2]]"],
    "scores": ["[0.9, 0.8, 0.1]"],
    "box_ind box_indices": ["[0, 1, 0]"],
    "value_range": ["t(DTYPE, [2]) * 0 + [0, 3]"],
    "sp_input sp_a sp_ids sp_values hypothesis truth": ["sparse(T)"],
    "sp_inputs": ["[sparse(T), sparse(T)]"],
    "b y rhs": ["t(DTYPE, SHAPE, 1)", "t(DTYPE, SHAPE[::-1], 1)"],
    "pattern sep separator rewrite": ["'1'"],
    "mode": ["'REFLECT'"],
    "weights": ["T", "2.0"],
    "ord": ["1"],
    "name": ["'n'"],
    "data_format": ["'NHWC'"],
    "direction": ["'DESCENDING'"],
}
POOLS = {name: pool for names, pool in _BY_NAMES.items() for name in names.split()}
NEEDED_ANYWAY = {"filter", "strides", "padding", "logits", "labels", "y", "axis"}  # their default may be None
SHAPES = [[], [2], [2, 4], [2, 4, 3], [2, 4, 4, 3], [2, 2, 4, 4, 3], [2, 2]]
AT_EVERY_RANK = ["float32", "int32", "string", "bool"]
AT_ONE_RANK = ["float64", "int64", "uint8"]  # a complex number can abort TF 1.15


def filled(code, dtype, shape):
    code = code.replace("DTYPE", repr(dtype)).replace("SHAPE", repr(shape)).replace("RANK", str(len(shape)))
    for old in ("(T)", "[T", " T]"):
        code = code.replace(old, old.replace("T", f"t({dtype!r}, {shape})"))
    return f"t({dtype!r}, {shape})" if code == "T" else code
