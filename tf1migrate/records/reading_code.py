"""Write the TF2 program that reads surveyed files."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby

from tf1migrate.records.shards import pattern_for
from tf1migrate.records.survey import PAD_CANDIDATES, FeatureSurvey, FileSurvey, Survey

_FILES_LISTED = 4


@dataclass(frozen=True)
class _Component:
    """One tensor of the parsed element."""

    feature: FeatureSurvey
    key: str  # As a literal.
    dtype: str
    sometimes_missing: bool

    @property
    def lengths(self) -> Counter[int]:
        """The sizes of the first axis; a missing feature parses as empty."""
        return self.feature.lengths

    @property
    def width(self) -> int | None:
        """How many values each record, or each step of a feature list, holds, if always the same."""
        counts = self.feature.step_lengths if self.feature.is_list else self.feature.lengths
        return (min(counts) or None) if len(counts) == 1 else None

    @property
    def varies(self) -> bool:
        return self.feature.is_list or self.width is None

    @property
    def pad(self) -> str:
        value = self.feature.unused_value
        return _literal(PAD_CANDIDATES[self.dtype][0] if value is None else value)

    @property
    def typed_pad(self) -> str:
        return f"tf.constant({self.pad}, tf.{self.dtype})"

    @property
    def spec(self) -> str:
        if self.width is None:
            return f"tf.io.VarLenFeature(tf.{self.dtype})"
        arguments = f"{[] if self.width == 1 else [self.width]}, tf.{self.dtype}"
        if self.feature.is_list:
            missing = ", allow_missing=True" if self.sometimes_missing else ""
            return f"tf.io.FixedLenSequenceFeature({arguments}{missing})"
        if self.sometimes_missing:
            default = self.pad if self.width == 1 else f"[{self.pad}] * {self.width}"
            arguments += f", default_value={default}"
        return f"tf.io.FixedLenFeature({arguments})"


def feature_keys(survey: Survey) -> list[str]:
    """A distinct key for each feature: its name, unless a feature list shares that with the context."""
    taken = {feature.name for feature in survey.features}
    context = {feature.name for feature in survey.features if not feature.is_list}
    keys = []
    for feature in survey.features:
        key = feature.name
        if feature.is_list and key in context:
            while key in taken:
                key += "_list"
            taken.add(key)
        keys.append(key)
    return keys


def reading_code(survey: Survey) -> str | None:
    """None where the records hold no feature that TensorFlow can parse."""
    components = [
        _Component(feature, _literal(key), feature.dtype, feature.present < survey.records)
        for feature, key in zip(survey.features, feature_keys(survey), strict=True)
        if feature.dtype
    ]
    if not components:
        return None
    imports, constants, dataset = _source([file for file in survey.files if file.records])
    top = [*_caveats(survey), *imports, "import tensorflow as tf", "", *constants, "BATCH_SIZE = 32", ""]
    sections = [top + _specs(components), _parse_function(components), [f"records = {dataset}.map(parse)"]]
    varying = [component for component in components if component.varies]
    if varying:
        sections[-1] += ["", *_padded(components), "", *_filtered(varying)]
        sections += _fixed_size(varying)
    else:
        sections[-1].append("dataset = records.batch(BATCH_SIZE)")
    return "\n\n\n".join("\n".join(section) for section in sections) + "\n"


def _literal(value: object) -> str:
    """`repr` escapes line breaks and control characters, so names are safe in comments too."""
    if value == -math.inf:
        return 'float("-inf")'
    text = repr(value)
    return text.replace("'", '"') if text.endswith("'") and '"' not in text else text


def _dict(opening: str, items: Iterable[str], closing: str = "}") -> list[str]:
    return [opening, *(f"    {item}" for item in items), closing]


def _caveats(survey: Survey) -> list[str]:
    lines = ["# Made from part of the data: later records may not fit."] if survey.limited else []
    if any(file.error and file.records for file in survey.files):
        lines.append("# TensorFlow will raise an error at the first damaged record.")
    for feature in survey.features:
        if not feature.dtype:
            reason = f"records mix {' and '.join(sorted(feature.dtypes))}" if feature.dtypes else "no values"
            lines.append(f"# Left out ({reason}): {_literal(feature.name)}")
    return ["# Reads the records with TensorFlow 2.", "#", *lines] if lines else []


def _source(files: list[FileSurvey]) -> tuple[list[str], list[str], str]:
    """The imports, the constants and the expression that give the serialized records."""
    imports, constants, datasets = [], [], []
    groups = groupby(sorted(files, key=lambda file: file.compression), key=lambda file: file.compression)
    is_mixed = len({file.compression for file in files}) > 1
    for compression, group in groups:
        paths = [file.path for file in group]
        name = f"{compression or 'PLAIN'}_FILES" if is_mixed else "FILES"
        literals = [_literal(str(path)) for path in paths]
        if len(paths) > _FILES_LISTED and (pattern := pattern_for(paths)):
            imports = ["import glob", ""]
            constants.append(f"{name} = sorted(glob.glob({_literal(pattern)}))")
        elif len(paths) > 1:
            constants += _dict(f"{name} = [", (f"{literal}," for literal in literals), "]")
        else:
            constants.append(f"{name} = [{literals[0]}]")
        option = f', compression_type="{compression}"' if compression else ""
        datasets.append(f"tf.data.TFRecordDataset({name}{option})")
    return imports, constants, datasets[0] + "".join(f".concatenate({other})" for other in datasets[1:])


def _specs(components: list[_Component]) -> list[str]:
    def items(is_list: bool) -> list[str]:
        return [f"{_literal(c.feature.name)}: {c.spec}," for c in components if c.feature.is_list == is_list]

    features = _dict("FEATURES = {", items(False)) if items(False) else ["FEATURES = {}"]
    return features + (_dict("FEATURE_LISTS = {", items(True)) if items(True) else [])


def _parse_function(components: list[_Component]) -> list[str]:
    lists = [component for component in components if component.feature.is_list]
    if lists:
        body = ["example, lists = tf.io.parse_single_sequence_example(record, FEATURES, FEATURE_LISTS)"]
    else:
        body = ["example = tf.io.parse_single_example(record, FEATURES)"]
    for component in components:
        is_list = component.feature.is_list
        parsed = f"{'lists' if is_list else 'example'}[{_literal(component.feature.name)}]"
        if component.width is None:
            # Short steps of a feature list are padded here; a plain feature has no gaps.
            parsed = f"tf.sparse.to_dense({parsed}{f', {component.typed_pad}' if is_list else ''})"
        if component.varies:
            body.append(f"example[{component.key}] = {parsed}")
    return ["def parse(record):", *(f"    {line}" for line in body), "    return example"]


def _padded(components: list[_Component]) -> list[str]:
    def item(component: _Component) -> str:
        if not component.varies:
            remark = ""
        elif component.feature.unused_value is None:
            remark = "  # also occurs in the data: choose a value, or keep the lengths"
        else:
            remark = "  # not in the data"
        return f"{component.key}: {component.typed_pad},{remark}"

    return [
        "# Pad each batch to its longest record.",
        *_dict("PAD_VALUES = {", map(item, components)),
        "dataset = records.padded_batch(BATCH_SIZE, padding_values=PAD_VALUES)",
    ]


def _filtered(varying: list[_Component]) -> list[str]:
    """Filter on one feature: no record need have the commonest length of several at once."""
    uneven = [component for component in varying if len(component.lengths) > 1] or varying
    chosen = max(uneven, key=lambda component: max(component.lengths.values()))
    length = max(chosen.lengths, key=lambda length: (chosen.lengths[length], length))
    is_even = len(varying) == 1 and (chosen.width is not None or not chosen.feature.is_list)
    batch = "batch(BATCH_SIZE)" if is_even else "padded_batch(BATCH_SIZE, padding_values=PAD_VALUES)"
    return [
        "# Or keep only the records of one length.",
        f"one_length = records.filter(lambda example: tf.shape(example[{chosen.key}])[0] == {length})",
        f"one_length = one_length.{batch}",
    ]


def _fixed_size(varying: list[_Component]) -> list[list[str]]:
    def item(component: _Component) -> str:
        shape = [max(component.lengths)]
        if component.feature.is_list and component.width != 1:
            shape.append(max(component.feature.step_lengths))
        return f"{component.key}: {shape},"

    function = [
        "# Or pad to a fixed size, with a count of the valid items.",
        "def pad_to_fixed_size(example):",
        *(f"    {line}" for line in _dict("shapes = {", map(item, varying))),
        "    padded, counts = dict(example), {}",
        "    for name, shape in shapes.items():",
        "        size = tf.shape(example[name])",
        "        paddings = [[0, full - size[axis]] for axis, full in enumerate(shape)]",
        "        values = tf.pad(example[name], paddings, constant_values=PAD_VALUES[name])",
        "        padded[name], counts[name] = tf.ensure_shape(values, shape), size[0]",
        "    return padded, counts",
    ]
    return [function, ["fixed_size = records.map(pad_to_fixed_size).batch(BATCH_SIZE)"]]
