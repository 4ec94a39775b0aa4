"""Resizing on TF1's pixel grid."""

from __future__ import annotations

import ast

from tf1migrate.analysis.scopes import parent
from tf1migrate.analysis.shapes.spec import Shape
from tf1migrate.codemods.calls.call import Call, from_support, rewrites_call
from tf1migrate.codemods.calls.constants import assigned, called, constant, mentions, origin, tf_name
from tf1migrate.codemods.calls.tensors import dtype_of, is_sized_at_run_time, shape_of, sizes
from tf1migrate.core.imports import TF
from tf1migrate.core.rules import Rule

RESIZE = Rule(
    "resize",
    "Image resizing keeps TF1's pixel grid.",
    "tf.image.resize samples at half-pixel centres, so every pixel would change without an error. "
    "The raw ops, which tf1_support/resizing.py calls, are what TF1 ran.",
    before="tf.image.resize_images(image, [64, 64])",
    after="resizing.resize_images(image, [64, 64])",
    recipe="Use tf.image.resize if the model may be trained again; its pixels differ slightly from TF1's.",
)

_OPS = {
    "bilinear": "ResizeBilinear",
    "nearest_neighbor": "ResizeNearestNeighbor",
    "bicubic": "ResizeBicubic",
    "area": "ResizeArea",
}
_METHODS: dict[object, str] = {
    **dict(enumerate(_OPS)),
    **{name: name for name in _OPS},
    "nearest": "nearest_neighbor",
}


@rewrites_call(RESIZE, *(f"image.resize_{method}" for method in _OPS))
def resize_batch(call: Call) -> str | None:
    if call.file.stays_in_graph_mode:
        return None
    op = _OPS[call.short_name.removeprefix("resize_")]
    return call.to(f"{TF}.raw_ops.{op}", "* images size align_corners half_pixel_centers name")


@rewrites_call(RESIZE, "image.resize_images", "image.resize")
def resize(call: Call) -> str | None:
    """TF1 hands back an image that is known to have the size, where the op would make it float32."""
    file, method, images = call.file, _method(call), call.get("images")
    shape = shape_of(file, images) or ()
    keeps_dtype = method == "nearest_neighbor" or dtype_of(file, images) == "float32" or _is_made_float(call)
    is_open = is_sized_at_run_time(file, images)
    is_resized = is_open or _is_other_size(shape[-3:-1], sizes(file, call.get("size")))
    is_plain = method and "preserve_aspect_ratio" not in call and not file.stays_in_graph_mode
    if method and is_plain and len(shape) == 4 and (keeps_dtype or is_resized):
        call.drop("method")
        return call.to(f"{TF}.raw_ops.{_OPS[method]}", "* images size align_corners name")
    # Eagerly every size is known, also those that TF1 did not know.
    function = "resample" if is_open and not keeps_dtype else "resize_images"
    parameters = "images size method align_corners preserve_aspect_ratio name"
    named = (
        {"method": f'"{method.removesuffix("_neighbor")}"'}
        if method and tf_name(file, call.get("method"))
        else {}
    )
    return from_support(call, "resizing", function, parameters, **named)


def _method(call: Call) -> str | None:
    node = call.get("method")
    member = node and tf_name(call.file, origin(call.file, node)).removeprefix("image.ResizeMethod.")
    value = member.lower() if member else constant(call.file, node, 0)
    return _METHODS.get(value) if isinstance(value, int | str) else None


def _is_made_float(call: Call) -> bool:
    """Whether the result is only ever cast to float32."""
    file, above = call.file, parent(call.node)
    uses: list[ast.expr] = [call.node]
    if isinstance(above, ast.Assign) and all(isinstance(target, ast.Name) for target in above.targets):
        reads = (read for target in above.targets for read in mentions(file, target))
        uses = [r for r in reads if r.lineno > above.lineno and assigned(file, r) in (call.node, None)]
    users = [parent(use) for use in uses]
    return bool(users) and all(
        isinstance(user, ast.Call)
        and called(file, user) in ("cast", "to_float")
        and dtype_of(file, user) == "float32"
        for user in users
    )


def _is_other_size(old: Shape, new: Shape) -> bool:
    pairs = zip(old or (), new or (), strict=False)
    return any(None not in pair and pair[0] != pair[1] for pair in pairs)
