"""The image handler of slim's example decoder, which tf-slim cannot run on TF2."""

from __future__ import annotations

from tf1migrate.codemods.calls.call import Call, as_lambda, rewrites_call
from tf1migrate.core.imports import TF, stand_in
from tf1migrate.core.rules import Rule

SLIM_IMAGE = Rule(
    "slim-image",
    "Slim's Image handler becomes a callback that decodes the image.",
    "tf-slim 1.1.0 decodes images with private functions that TF2 no longer has. Bytes in the format "
    '"raw" are read only where the handler gives their shape.',
    before="slim.tfexample_decoder.Image(channels=1)",
    after='slim.tfexample_decoder.ItemHandlerCallback(["image/encoded"], lambda keys: tf.ensure_shape('
    'tf.io.decode_image(keys["image/encoded"], 1, expand_animations=False), [None, None, 1]))',
)


@rewrites_call(SLIM_IMAGE, "contrib.slim.tfexample_decoder.Image")
def image_handler(call: Call) -> str | None:
    encoded = call.optional("image_key", '"image/encoded"')
    channels = call["channels"] if "channels" in call.arguments else "3"
    image = f"{TF}.io.decode_image(keys[{encoded}], {channels}, expand_animations=False)"
    if "shape" in call:
        named = call.optional("format_key", '"image/format"')
        is_raw = f'{TF}.strings.regex_full_match(keys[{named}], "raw|RAW")'
        raw = f"{TF}.io.decode_raw(keys[{encoded}], {TF}.uint8)"
        body = f"{TF}.reshape({TF}.cond({is_raw}, lambda: {raw}, lambda: {image}), {call['shape']})"
        keys = f"{encoded}, {named}"
    else:
        call.drop("format_key")
        keys, body = encoded, f"{TF}.ensure_shape({image}, [None, None, {channels}])"
    if as_lambda(call, "keys", body) is None:
        return None
    return f"{stand_in('tf_slim')}.tfexample_decoder.ItemHandlerCallback([{keys}], lambda keys: {body})"
