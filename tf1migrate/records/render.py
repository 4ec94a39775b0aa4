"""A survey as text for the terminal, and as JSON."""

from __future__ import annotations

import json
import math
from collections import Counter
from typing import Any

from tf1migrate.records.messages import MessageSurvey
from tf1migrate.records.reading_code import feature_keys, reading_code
from tf1migrate.records.survey import FeatureSurvey, FileSurvey, Survey
from tf1migrate.records.tfrecord import RecordError
from tf1migrate.report.words import count, printable

FORMAT_VERSION = 1
_HISTOGRAM_ROWS = 12
_BAR_WIDTH = 32
_RARE_LENGTHS_SHOWN = 5


def error_message(file: FileSurvey) -> str:
    if isinstance(file.error, IsADirectoryError):
        reason = "is a folder: name its files, or give a pattern such as 'FOLDER/*.tfrecord'"
    elif not isinstance(file.error, RecordError):
        reason = f"cannot be read: {file.error and file.error.strerror}"
    elif file.error.kind == "not-tfrecord":
        reason = file.error.reason
    else:
        reason = str(file.error) + (" (the offset counts uncompressed bytes)" if file.compression else "")
    return f"{printable(str(file.path))}: {reason}"


def text_lines(survey: Survey) -> list[str]:
    files = [file for file in survey.files if file.records or not file.error]
    if not files:
        return []
    where = printable(str(files[0].path)) if len(files) == 1 else count(len(files), "file")
    compression = ", ".join(sorted({file.compression or "uncompressed" for file in files}))
    records = count(survey.records, f"{survey.record_type} record" if survey.records else "record")
    lines = [f"{records} in {where} ({compression}){', stopped at --limit' if survey.limited else ''}"]
    if survey.messages:
        lines += _message_lines(survey.messages, survey.records)
    for feature in survey.features:
        lines += ["", *_feature_lines(feature, survey.records, name_files=len(files) > 1)]
    if code := reading_code(survey):
        lines += ["", "TensorFlow 2 code that reads it:", "", code.rstrip()]
    return lines


def as_json(survey: Survey) -> str:
    features = zip(feature_keys(survey), survey.features, strict=True)
    document = {
        "version": FORMAT_VERSION,
        "records": survey.records,
        "record_type": survey.record_type,
        "limited": survey.limited,
        "features": {key: _feature_json(feature, survey.records) for key, feature in features},
        "message": survey.messages and _message_json(survey.messages, survey.records),
        "files": [_file_json(file) for file in survey.files],
        "code": reading_code(survey),
    }
    return json.dumps(document, indent=2)


def _range(low: int, high: int) -> str:
    return str(low) if low == high else f"{low}-{high}"


def _message_lines(messages: MessageSurvey, records: int) -> list[str]:
    sizes = f"{_range(messages.sizes.low, messages.sizes.high)} bytes, {messages.total_bytes:,} in all"
    lines = ["", f"These are protocol buffers, but no Example or SequenceExample. Their size is {sizes}.", ""]
    for _, field in sorted(messages.fields.items()):
        size = f" ({_range(field.sizes.low, field.sizes.high)} long)" if field.wire_type == "bytes" else ""
        missing, repeats = records - field.present, _range(field.repeats.low, field.repeats.high)
        lines.append(
            f"field {field.number}: {field.wire_type}{size}, {repeats} per record,"
            f" {f'missing in {missing:,}' if missing else 'never missing'}"
        )
    return [*lines, "", "To parse them, use the class that wrote them, or tf.io.decode_proto."]


def _message_json(messages: MessageSurvey, records: int) -> dict[str, Any]:
    fields = [
        {
            "number": field.number,
            "wire_type": field.wire_type,
            "missing": records - field.present,
            "repeats": [field.repeats.low, field.repeats.high],
            "bytes": [field.sizes.low, field.sizes.high],
        }
        for _, field in sorted(messages.fields.items())
    ]
    sizes = [messages.sizes.low, messages.sizes.high]
    return {"bytes": sizes, "total_bytes": messages.total_bytes, "fields": fields}


def _feature_lines(feature: FeatureSurvey, records: int, name_files: bool) -> list[str]:
    facts = [
        feature.dtype or (f"mixed {' and '.join(sorted(feature.dtypes))}" if feature.dtypes else "no dtype")
    ]
    if feature.is_list:
        facts.append("feature list")
    if feature.step_lengths:
        facts.append(f"{_range(min(feature.step_lengths), max(feature.step_lengths))} per step")
    if len(feature.lengths) == 1:
        facts.append(f"length {min(feature.lengths)}")
    if feature.string_bytes:
        facts.append(f"strings of {_range(*feature.string_bytes)} bytes")
    missing = records - feature.present
    facts.append(f"missing in {missing:,} ({missing / records:.1%})" if missing else "never missing")
    lines = [f"{printable(feature.name) or repr('')}: {', '.join(facts)}"]
    if len(feature.lengths) > 1:
        lines.append(
            f"  length: min {min(feature.lengths)}, median {feature.percentile(50)},"
            f" 99th percentile {feature.percentile(99)}, max {max(feature.lengths)}"
        )
        lines += _histogram(feature) + _rare_lines(feature, name_files)
    return lines


def _histogram(feature: FeatureSurvey) -> list[str]:
    lengths = feature.lengths
    if len(lengths) <= _HISTOGRAM_ROWS:
        rows = {str(length): lengths[length] for length in sorted(lengths)}
    else:
        # Outliers share the last row, so that they do not squeeze all else into the first.
        low, top, high = min(lengths), feature.percentile(99), max(lengths)
        step = math.ceil((top - low + 1) / (_HISTOGRAM_ROWS - 1))
        bins = [(start, min(start + step - 1, top)) for start in range(low, top + 1, step)]
        bins += [(top + 1, high)] if high > top else []
        rows = {_range(a, b): sum(n for length, n in lengths.items() if a <= length <= b) for a, b in bins}
    tallest, label_width = max(rows.values()), max(map(len, rows))
    return [
        f"  {label:>{label_width}} | {'#' * math.ceil(height / tallest * _BAR_WIDTH):<{_BAR_WIDTH}}"
        f" {height:>{len(f'{tallest:,}')},} {height / feature.present:>6.1%}"
        for label, height in rows.items()
    ]


def _rare_lines(feature: FeatureSurvey, name_files: bool) -> list[str]:
    rare, lines = feature.rare_lengths, []
    for length in rare[:_RARE_LENGTHS_SHOWN]:
        places = [
            f"record {place.record}" + (f" of {printable(str(place.path))}" if name_files else "")
            for place in feature.places[length]
        ]
        others = feature.lengths[length] - len(places)
        lines.append(
            f"  rare length {length}: {', '.join(places)}{f' and {others:,} more' if others else ''}"
        )
    if len(rare) > _RARE_LENGTHS_SHOWN:
        rest = count(len(rare) - _RARE_LENGTHS_SHOWN, "more rare length")
        lines.append(f"  {rest}: see --output-format json")
    return lines


def _feature_json(feature: FeatureSurvey, records: int) -> dict[str, Any]:
    def by_length(counts: Counter[int]) -> dict[str, int]:
        return {str(length): counts[length] for length in sorted(counts)}

    pad = feature.unused_value
    return {
        "name": feature.name,
        "kind": "feature_list" if feature.is_list else "feature",
        "dtype": feature.dtype or ("mixed" if feature.dtypes else None),
        "missing": records - feature.present,
        "lengths": by_length(feature.lengths),
        "min": min(feature.lengths),
        "median": feature.percentile(50),
        "p99": feature.percentile(99),
        "max": max(feature.lengths),
        "rare_lengths": {
            str(length): [{"path": str(path), "record": record} for path, record in feature.places[length]]
            for length in feature.rare_lengths
        },
        "step_lengths": by_length(feature.step_lengths) if feature.is_list else None,
        "string_bytes": feature.string_bytes,
        "pad_value": pad.decode() if isinstance(pad, bytes) else "-inf" if pad == -math.inf else pad,
    }


def _file_json(file: FileSurvey) -> dict[str, Any]:
    error: dict[str, Any] | None = None
    if isinstance(file.error, RecordError):
        error = {"kind": file.error.kind, "record": file.error.index, "offset": file.error.offset}
    elif file.error:
        error = {"kind": "unreadable", "record": None, "offset": None}
    return {
        "path": str(file.path),
        "compression": file.compression or None,
        "records": file.records,
        "error": error and {**error, "message": error_message(file)},
    }
