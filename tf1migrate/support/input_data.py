"""The MNIST reader of TF1's tutorials."""

from __future__ import annotations

import gzip
import struct
from typing import Any

import numpy as np
import tensorflow as tf

from . import datasets_base

__all__ = [
    "DEFAULT_SOURCE_URL",
    "DataSet",
    "dense_to_one_hot",
    "extract_images",
    "extract_labels",
    "load_mnist",
    "read_data_sets",
]

DEFAULT_SOURCE_URL = "https://storage.googleapis.com/cvdf-datasets/mnist/"


class DataSet:
    """Hands out batches without end. Making one seeds NumPy, as it did in TF1."""

    def __init__(
        self,
        images: Any,
        labels: Any,
        fake_data: bool = False,
        one_hot: bool = False,
        dtype: Any = tf.float32,
        reshape: bool = True,
        seed: int | None = None,
    ) -> None:
        _seed_numpy(seed)
        dtype = tf.as_dtype(dtype)
        if dtype not in (tf.uint8, tf.float32):
            raise TypeError(f"images are uint8 or float32, not {dtype.name}")
        if not fake_data:
            assert len(images) == len(labels), f"{len(images)} images have {len(labels)} labels"
            if reshape:
                count, height, width, _ = images.shape
                images = images.reshape(count, height * width)
            if dtype == tf.float32:
                images = images.astype(np.float32) * np.float32(1 / 255)
        self.one_hot = one_hot
        # Programs assign to these, so they have TF1's names.
        self._images, self._labels = images, labels
        self._num_examples = 10000 if fake_data else len(images)
        self._epochs_completed = self._index_in_epoch = 0

    @property
    def images(self) -> Any:
        return self._images

    @property
    def labels(self) -> Any:
        return self._labels

    @property
    def num_examples(self) -> int:
        return self._num_examples

    @property
    def epochs_completed(self) -> int:
        return self._epochs_completed

    def next_batch(self, batch_size: int, fake_data: bool = False, shuffle: bool = True) -> tuple[Any, Any]:
        if fake_data:
            return [[1] * 784] * batch_size, [[1] + [0] * 9 if self.one_hot else 0] * batch_size
        if shuffle and not self._epochs_completed and not self._index_in_epoch:
            self._shuffle()
        left = self._num_examples - self._index_in_epoch
        if batch_size <= left:
            return self._take(batch_size)
        last_images, last_labels = self._take(left)
        self._epochs_completed += 1
        self._index_in_epoch = 0
        if shuffle:
            self._shuffle()
        images, labels = self._take(batch_size - left)
        return np.concatenate([last_images, images]), np.concatenate([last_labels, labels])

    def _take(self, count: int) -> tuple[Any, Any]:
        rows = slice(self._index_in_epoch, self._index_in_epoch + count)
        self._index_in_epoch += count
        return self._images[rows], self._labels[rows]

    def _shuffle(self) -> None:
        order = np.random.permutation(self._num_examples)
        self._images, self._labels = self._images[order], self._labels[order]


def read_data_sets(
    train_dir: str,
    fake_data: bool = False,
    one_hot: bool = False,
    dtype: Any = tf.float32,
    reshape: bool = True,
    validation_size: int = 5000,
    seed: int | None = None,
    source_url: str | None = DEFAULT_SOURCE_URL,
) -> datasets_base.Datasets:
    """The validation set is the start of the training files. Files that the folder lacks are downloaded."""

    def opened(name: str) -> Any:
        url = (source_url or DEFAULT_SOURCE_URL) + name
        return tf.io.gfile.GFile(datasets_base.maybe_download(name, train_dir, url), "rb")

    def read(prefix: str) -> tuple[Any, Any]:
        with opened(f"{prefix}-images-idx3-ubyte.gz") as file:
            images = extract_images(file)
        with opened(f"{prefix}-labels-idx1-ubyte.gz") as file:
            return images, extract_labels(file, one_hot)

    parts: list[tuple[Any, Any]] = [([], [])] * 3
    if not fake_data:
        (images, labels), test, cut = read("train"), read("t10k"), validation_size
        if not 0 <= cut <= len(images):
            raise ValueError(f"validation_size is {cut}, but there are {len(images)} images")
        parts = [(images[cut:], labels[cut:]), (images[:cut], labels[:cut]), test]
    return datasets_base.Datasets(
        *(DataSet(*part, fake_data, one_hot, dtype, reshape, seed) for part in parts)
    )


def load_mnist(train_dir: str = "MNIST-data") -> datasets_base.Datasets:
    return read_data_sets(train_dir)


def extract_images(f: Any) -> Any:
    """As uint8, in the shape [count, height, width, 1]."""
    return _read_idx(f, 3)[..., None]


def extract_labels(f: Any, one_hot: bool = False, num_classes: int = 10) -> Any:
    labels = _read_idx(f, 1)
    return dense_to_one_hot(labels, num_classes) if one_hot else labels


def dense_to_one_hot(labels_dense: Any, num_classes: int) -> Any:
    return np.eye(num_classes)[labels_dense.ravel()]


def _read_idx(file: Any, rank: int) -> Any:
    print("Extracting", file.name)
    with gzip.open(file) as stream:
        magic, *shape = struct.unpack(f">{rank + 1}I", stream.read(4 * (rank + 1)))
        if magic != 0x800 + rank:
            raise ValueError(f"{file.name} is not an IDX file of bytes with {rank} dimensions")
        return np.frombuffer(stream.read(), np.uint8, int(np.prod(shape))).reshape(shape)


def _seed_numpy(seed: int | None) -> None:
    """TensorFlow's seed decides the batches too, if there is no other."""
    if seed is None:
        seed = _tensorflow_seed()
    np.random.seed(None if seed is None else seed % (2**31 - 1))


def _tensorflow_seed() -> int | None:
    """TF2 has no getter for it, but a random op in a graph records it."""
    graph = tf.function(lambda: tf.random.uniform([]), autograph=False).get_concrete_function().graph
    [draw] = (op for op in graph.get_operations() if op.type == "RandomUniform")
    seed: int = draw.get_attr("seed")
    return seed if seed or draw.get_attr("seed2") else None
