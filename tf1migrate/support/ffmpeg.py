"""Audio files as tensors, as in `tf.contrib.ffmpeg`.

Decoding runs the `ffmpeg` program, as it did in TF1. Being a Python call, it cannot be exported.
"""

from __future__ import annotations

import logging
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

__all__ = ["decode_audio", "encode_audio"]


def decode_audio(
    contents: tf.Tensor,
    file_format: Any = None,
    samples_per_second: Any = None,
    channel_count: Any = None,
    stream: Any = None,
) -> tf.Tensor:
    """Samples from -1 to 1, in the shape [time, channels]. A file that cannot be decoded gives [0, 0]."""
    given = [contents, file_format, samples_per_second, channel_count, "" if stream is None else str(stream)]
    samples = tf.numpy_function(_decode_audio, given, tf.float32, stateful=False)
    samples.set_shape([None, tf.get_static_value(channel_count) if not tf.executing_eagerly() else None])
    return samples


def encode_audio(audio: tf.Tensor, file_format: Any = None, samples_per_second: Any = None) -> tf.Tensor:
    """The bytes of a WAV file, which is the only format that TF1 wrote."""
    is_wav = tf.debugging.Assert(tf.equal(tf.strings.lower(file_format), "wav"), ["only wav can be written"])
    with tf.control_dependencies([is_wav]):
        levels = tf.cast(
            tf.clip_by_value(tf.convert_to_tensor(audio, tf.float32) * 32767, -32768, 32767), tf.int32
        )
        return tf.audio.encode_wav(tf.cast(levels, tf.float32) / 32768, samples_per_second)


def _decode_audio(contents: bytes, file_format: bytes, rate: int, channels: int, stream: bytes) -> Any:
    container = file_format.decode().lower()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "audio")  # a pipe will not do for formats whose index is at the end
        path.write_bytes(contents)
        source = ["-f", "mov" if container == "mp4" else container, "-i", str(path)]
        source += ["-map", f"0:{stream.decode()}"] if stream else []
        target = ["-vn", "-sn", "-ac", str(channels), "-ar", str(rate), "-f", "s16le", "-"]
        done = subprocess.run(["ffmpeg", "-nostdin", "-v", "error", *source, *target], capture_output=True)
    if done.returncode:
        logging.getLogger(__name__).error("ffmpeg failed: %s", done.stderr.decode(errors="replace"))
        return np.zeros([0, 0], np.float32)
    return np.frombuffer(done.stdout, "<i2").reshape(-1, channels).astype(np.float32) / 32768
