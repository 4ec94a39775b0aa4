"""Downloads and CSV tables, as in `tf.contrib.learn.datasets.base`."""

from __future__ import annotations

import csv
import os
import urllib.request
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

__all__ = ["Dataset", "Datasets", "load_csv_with_header", "load_csv_without_header", "maybe_download"]


class Dataset(NamedTuple):
    data: Any
    target: Any


class Datasets(NamedTuple):
    train: Any
    validation: Any
    test: Any


def maybe_download(filename: str, work_directory: str, source_url: str) -> str:
    """The path of the file in that folder. It is fetched unless it is there."""
    tf.io.gfile.makedirs(work_directory)
    path = os.path.join(work_directory, filename)
    if not tf.io.gfile.exists(path):
        with urllib.request.urlopen(source_url) as response:
            data = response.read()
        with tf.io.gfile.GFile(path, "wb") as file:
            file.write(data)
        print("Successfully downloaded", filename, len(data), "bytes.")
    return path


def load_csv_with_header(
    filename: str, target_dtype: Any, features_dtype: Any, target_column: int = -1
) -> Dataset:
    """The first line gives the numbers of rows and of features. Rows that the file lacks are zeros."""
    header, *rows = _rows(filename)
    count, width = map(int, header[:2])
    table = Dataset(np.zeros((count, width), features_dtype), np.zeros(count, target_dtype))
    if rows:
        given = _split(rows, target_dtype, features_dtype, target_column)
        table.data[: len(rows)], table.target[: len(rows)] = given
    return table


def load_csv_without_header(
    filename: str, target_dtype: Any, features_dtype: Any, target_column: int = -1
) -> Dataset:
    return _split(_rows(filename), target_dtype, features_dtype, target_column)


def _rows(filename: str) -> list[list[str]]:
    with tf.io.gfile.GFile(filename) as file:
        return list(csv.reader(file))


def _split(rows: list[list[str]], target_dtype: Any, features_dtype: Any, target_column: int) -> Dataset:
    targets = [row.pop(target_column) for row in rows]
    return Dataset(np.array(rows, features_dtype), np.array(targets, target_dtype))
