"""Families of operations whose results have their dtype and shape by one rule."""

from __future__ import annotations


def _names(prefix: str, words: str) -> tuple[str, ...]:
    return tuple(f"{prefix}{word}" for word in words.split())


# The result has the dtype and the shape of the first argument. These also take a sparse tensor.
SPARSE_UNARY = ("identity", *_names("math.", "abs negative sign square sqrt tanh erf"))
DENSE_UNARY = (
    *_names("", "stop_gradient reverse reverse_sequence roll sort clip_by_value clip_by_norm Print"),
    *_names("math.", "exp log log1p floor ceil round sigmoid sin cos rsqrt reciprocal softplus cumsum"),
    *_names("math.", "l2_normalize logical_not"),
    *_names("nn.", "relu relu6 elu softmax log_softmax dropout bias_add"),
    *_names("image.", "flip_left_right flip_up_down random_flip_left_right random_flip_up_down"),
    *_names("image.random_", "brightness contrast hue saturation"),
    *_names("image.adjust_", "brightness contrast hue saturation"),
    *_names("strings.", "lower upper strip regex_replace"),
    "random.shuffle",
)

FLOATS_ONLY = (
    *_names("math.", "sqrt rsqrt exp log log1p sin cos tanh sigmoid softplus"),
    *_names("nn.", "softmax log_softmax dropout"),
)
TESTS = _names("math.is_", "nan inf finite")  # the shape stays, and the result is bool
IMAGE_DECODERS = _names("io.decode_", "jpeg and_crop_jpeg png bmp image")

# Two arguments of one dtype are broadcast. The result has that dtype, or for a comparison is bool.
BINARY = (
    *_names("", "div floor_div realdiv"),
    *_names("math.", "add subtract multiply floordiv mod floormod pow maximum minimum squared_difference"),
    *_names("math.", "logical_and logical_or logical_xor"),
)
COMPARISONS = _names("math.", "equal not_equal less less_equal greater greater_equal")

# The shape stays, and an argument or the name gives the dtype.
CASTS = ("cast", "dtypes.saturate_cast", "image.convert_image_dtype")
FIXED_CASTS = {"to_float": "float32", "to_double": "float64", "to_int32": "int32", "to_int64": "int64"}

# The dtype stays, and some axes go.
REDUCTIONS = _names("math.reduce_", "sum mean max min prod all any logsumexp")

# The dtype of `x / y`, where it is not that of the arguments.
QUOTIENTS = {
    **dict.fromkeys(("int8", "uint8", "int16", "uint16"), "float32"),
    **dict.fromkeys(("int32", "int64"), "float64"),
}
