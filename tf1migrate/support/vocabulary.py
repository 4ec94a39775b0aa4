"""Documents as arrays of word ids, as in `tf.contrib.learn.preprocessing`.

Saved files are pickles, so the attributes here have TF1's names, and either side reads the other's files.
"""

from __future__ import annotations

import pickle
import pickletools
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf

__all__ = ["ByteProcessor", "CategoricalVocabulary", "TOKENIZER_RE", "VocabularyProcessor", "tokenizer"]

# An acronym, the first word of a CamelCase name, or any other word.
TOKENIZER_RE = re.compile(r"[A-Z]{2,}(?![a-z])|[A-Z][a-z]+(?=[A-Z])|['\w-]+")

_TEXT = "tensorflow.contrib.learn.python.learn.preprocessing.text"
_CATEGORIES = "tensorflow.contrib.learn.python.learn.preprocessing.categorical_vocabulary"
for _name in (_TEXT, _CATEGORIES):  # what TF1's pickles import
    sys.modules.setdefault(_name, sys.modules[__name__])


def tokenizer(iterator: Iterable[str]) -> Iterator[list[str]]:
    yield from map(TOKENIZER_RE.findall, iterator)


class CategoricalVocabulary:
    """Gives each category the next id. Once it is frozen, all new ones get 0."""

    def __init__(self, unknown_token: Any = "<UNK>", support_reverse: bool = True) -> None:
        self._unknown_token = unknown_token
        self._support_reverse = support_reverse
        self._freq: dict[Any, int] = defaultdict(int)
        self._freeze = False
        self._number([])

    def __len__(self) -> int:
        return len(self._mapping)

    def freeze(self, freeze: bool = True) -> None:
        self._freeze = freeze

    def get(self, category: Any) -> int:
        if not self._freeze and category not in self._mapping:
            self._mapping[category] = len(self)
            if self._support_reverse:
                self._reverse_mapping.append(category)
        return self._mapping.get(category, 0)

    def add(self, category: Any, count: int = 1) -> None:
        if self.get(category):
            self._freq[category] = self._freq.get(category, 0) + count

    def trim(self, min_frequency: int, max_frequency: int = -1) -> None:
        """Keeps the categories whose counts are strictly between the two, commonest first."""
        limit = max_frequency if max_frequency > 0 else float("inf")
        ranked = sorted(self._freq, key=lambda key: (-self._freq[key], isinstance(key, str), key))
        kept = [category for category in ranked if min_frequency < self._freq[category] < limit]
        self._number(kept)
        self._freq = {category: self._freq[category] for category in kept}

    def reverse(self, class_id: int) -> Any:
        if not self._support_reverse:
            raise ValueError("this vocabulary was made with support_reverse=False")
        return self._reverse_mapping[class_id]

    def _number(self, categories: list[Any]) -> None:
        in_order = [self._unknown_token, *categories]
        self._mapping = {category: index for index, category in enumerate(in_order)}
        if self._support_reverse:
            self._reverse_mapping = in_order


class VocabularyProcessor:
    """Cuts or pads each document to `max_document_length` word ids."""

    def __init__(
        self,
        max_document_length: int,
        min_frequency: int = 0,
        vocabulary: CategoricalVocabulary | None = None,
        tokenizer_fn: Callable[[Any], Iterable[Iterable[Any]]] | None = None,
    ) -> None:
        self.max_document_length = int(max_document_length)  # TF1's NumPy cannot unpickle a NumPy 2 integer
        self.min_frequency = min_frequency
        self.vocabulary_ = vocabulary or CategoricalVocabulary()
        self._tokenizer = tokenizer_fn or tokenizer

    def fit(self, raw_documents: Iterable[Any], unused_y: Any = None) -> VocabularyProcessor:
        for document in self._tokenizer(raw_documents):
            for word in document:
                self.vocabulary_.add(word)
        if self.min_frequency > 0:
            self.vocabulary_.trim(self.min_frequency)
        self.vocabulary_.freeze()
        return self

    def transform(self, raw_documents: Iterable[Any]) -> Iterator[Any]:
        for document in self._tokenizer(raw_documents):
            words = list(document)[: self.max_document_length]
            yield _padded([self.vocabulary_.get(word) for word in words], self.max_document_length, np.int64)

    def fit_transform(self, raw_documents: Iterable[Any], unused_y: Any = None) -> Iterator[Any]:
        self.fit(raw_documents)
        return self.transform(raw_documents)

    def reverse(self, documents: Iterable[Iterable[int]]) -> Iterator[str]:
        for ids in documents:
            yield " ".join(map(self.vocabulary_.reverse, ids))

    def save(self, filename: str) -> None:
        data = _with_tf1_names(pickle.dumps(self, protocol=2))
        with tf.io.gfile.GFile(filename, "wb") as file:
            file.write(data)

    @classmethod
    def restore(cls, filename: str) -> Any:
        with tf.io.gfile.GFile(filename, "rb") as file:
            data = file.read()
        try:
            return pickle.loads(data, encoding="utf-8")  # for the strings of Python 2
        except UnicodeDecodeError:
            return pickle.loads(data, encoding="latin-1")


class ByteProcessor:
    """Cuts or pads each document to `max_document_length` bytes of UTF-8."""

    def __init__(self, max_document_length: int) -> None:
        self.max_document_length = max_document_length

    def fit(self, x: Any) -> None:
        """There is nothing to learn."""

    def transform(self, x: Iterable[str | bytes]) -> Iterator[Any]:
        for document in x:
            data = document.encode() if isinstance(document, str) else document
            yield _padded(list(data[: self.max_document_length]), self.max_document_length, np.uint8)

    def fit_transform(self, x: Iterable[str | bytes]) -> Iterator[Any]:
        return self.transform(x)

    def reverse(self, x: Iterable[Any]) -> Iterator[str]:
        """A document that was cut inside a character comes back empty."""
        for row in x:
            try:
                yield row.astype(np.uint8).tobytes().rstrip(b"\0").decode()
            except UnicodeDecodeError:
                yield ""


def _padded(values: list[int], length: int, dtype: Any) -> Any:
    return np.array(values + [0] * (length - len(values)), dtype)


def _with_tf1_names(data: bytes) -> bytes:
    """The pickle, with TF1's modules wherever it names this one."""
    for opcode, argument, position in reversed(list(pickletools.genops(data))):
        module, _, member = str(argument).partition(" ")
        if opcode.name == "GLOBAL" and module == __name__ and position:
            home = _CATEGORIES if member == "CategoricalVocabulary" else _TEXT
            data = data[:position] + data[position:].replace(module.encode(), home.encode(), 1)
    return data
