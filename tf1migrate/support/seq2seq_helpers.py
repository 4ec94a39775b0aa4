"""The helpers of `tf.contrib.seq2seq`, which choose what a decoder reads next.

Subclasses written for TF1 use the attributes with leading underscores, so those keep their names.
"""

from __future__ import annotations

from typing import Any

import tensorflow as tf

from . import rnn

__all__ = [
    "CustomHelper",
    "GreedyEmbeddingHelper",
    "Helper",
    "InferenceHelper",
    "SampleEmbeddingHelper",
    "ScheduledEmbeddingTrainingHelper",
    "ScheduledOutputTrainingHelper",
    "TrainingHelper",
    "_unstack_ta",
]


class Helper:
    _batch_size: Any
    _sample_ids_shape = tf.TensorShape([])
    _sample_ids_dtype = tf.int32

    @property
    def batch_size(self) -> Any:
        return self._batch_size

    @property
    def sample_ids_shape(self) -> tf.TensorShape:
        return self._sample_ids_shape

    @property
    def sample_ids_dtype(self) -> tf.DType:
        return self._sample_ids_dtype

    def initialize(self, name: Any = None) -> Any:
        """Returns which rows are finished, and the first inputs."""
        raise NotImplementedError

    def sample(self, time: Any, outputs: Any, state: Any, name: Any = None) -> Any:
        raise NotImplementedError

    def next_inputs(self, time: Any, outputs: Any, state: Any, sample_ids: Any, name: Any = None) -> Any:
        """Returns which rows are finished, the next inputs and the next state."""
        raise NotImplementedError


class CustomHelper(Helper):
    def __init__(
        self,
        initialize_fn: Any,
        sample_fn: Any,
        next_inputs_fn: Any,
        sample_ids_shape: Any = None,
        sample_ids_dtype: Any = None,
    ) -> None:
        self._initialize_fn, self._sample_fn, self._next_inputs_fn = initialize_fn, sample_fn, next_inputs_fn
        self._sample_ids_shape = tf.TensorShape(sample_ids_shape or [])
        self._sample_ids_dtype = sample_ids_dtype or tf.int32
        self._batch_size = None

    def initialize(self, name: Any = None) -> Any:
        finished, inputs = self._initialize_fn()
        if self._batch_size is None:
            self._batch_size = tf.size(finished)
        return finished, inputs

    def sample(self, time: Any, outputs: Any, state: Any, name: Any = None) -> Any:
        return self._sample_fn(time=time, outputs=outputs, state=state)

    def next_inputs(self, time: Any, outputs: Any, state: Any, sample_ids: Any, name: Any = None) -> Any:
        return self._next_inputs_fn(time=time, outputs=outputs, state=state, sample_ids=sample_ids)


class TrainingHelper(Helper):
    """Reads the given inputs, whatever the decoder puts out."""

    def __init__(self, inputs: Any, sequence_length: Any, time_major: bool = False, name: Any = None) -> None:
        self._inputs = tf.convert_to_tensor(inputs)
        self._sequence_length = tf.convert_to_tensor(sequence_length)
        self._batch_size = tf.size(self._sequence_length)
        steps = self._inputs if time_major else rnn.transpose_batch_time(self._inputs)
        self._input_tas, self._zero_inputs = _unstack_ta(steps), tf.zeros_like(steps[0])

    @property
    def inputs(self) -> tf.Tensor:
        return self._inputs

    @property
    def sequence_length(self) -> tf.Tensor:
        return self._sequence_length

    def initialize(self, name: Any = None) -> Any:
        return self._inputs_at(0)

    def sample(self, time: Any, outputs: Any, state: Any = None, name: Any = None) -> Any:
        return tf.argmax(outputs, -1, tf.int32)

    def next_inputs(
        self, time: Any, outputs: Any, state: Any, sample_ids: Any = None, name: Any = None
    ) -> Any:
        return *self._inputs_at(time + 1), state

    def _inputs_at(self, time: Any) -> tuple[tf.Tensor, tf.Tensor]:
        finished = self._sequence_length <= time
        inputs = tf.cond(
            tf.reduce_all(finished), lambda: self._zero_inputs, lambda: self._input_tas.read(time)
        )
        return finished, inputs


class ScheduledEmbeddingTrainingHelper(TrainingHelper):
    """Sometimes reads the embedding of a drawn id in place of the given input. Other rows get the id -1."""

    def __init__(
        self,
        inputs: Any,
        sequence_length: Any,
        embedding: Any,
        sampling_probability: Any,
        time_major: bool = False,
        seed: int | None = None,
        scheduling_seed: int | None = None,
        name: Any = None,
    ) -> None:
        super().__init__(inputs, sequence_length, time_major)
        self._embedding_fn = embedding_function(embedding)
        self._sampling_probability = tf.convert_to_tensor(sampling_probability)
        self._seed, self._scheduling_seed = seed, scheduling_seed

    def sample(self, time: Any, outputs: Any, state: Any = None, name: Any = None) -> Any:
        chosen = _toss(self._sampling_probability, self.batch_size, self._scheduling_seed)
        return tf.where(chosen, _draw(outputs, self._seed), -1)

    def next_inputs(
        self, time: Any, outputs: Any, state: Any, sample_ids: Any = None, name: Any = None
    ) -> Any:
        finished, given = self._inputs_at(time + 1)
        inputs = _with_rows(
            given, sample_ids >= 0, finished, lambda rows: self._embedding_fn(tf.gather(sample_ids, rows))
        )
        return finished, inputs, state


class ScheduledOutputTrainingHelper(TrainingHelper):
    """Sometimes reads the decoder's output in place of the given input. Those rows get the id 1."""

    def __init__(
        self,
        inputs: Any,
        sequence_length: Any,
        sampling_probability: Any,
        time_major: bool = False,
        seed: int | None = None,
        next_inputs_fn: Any = None,
        auxiliary_inputs: Any = None,
        name: Any = None,
    ) -> None:
        self._auxiliary_input_tas = None
        if auxiliary_inputs is not None:
            extra = tf.convert_to_tensor(auxiliary_inputs)
            self._auxiliary_input_tas = _unstack_ta(extra if time_major else rnn.transpose_batch_time(extra))
            inputs = tf.concat([inputs, extra], -1)
        super().__init__(inputs, sequence_length, time_major)
        self._sampling_probability = tf.convert_to_tensor(sampling_probability)
        self._seed, self._next_inputs_fn = seed, next_inputs_fn

    def sample(self, time: Any, outputs: Any, state: Any = None, name: Any = None) -> Any:
        return tf.cast(_toss(self._sampling_probability, self.batch_size, self._seed), tf.int32)

    def next_inputs(
        self, time: Any, outputs: Any, state: Any, sample_ids: Any = None, name: Any = None
    ) -> Any:
        def fed_back(rows: tf.Tensor) -> tf.Tensor:
            values = (self._next_inputs_fn or tf.identity)(tf.gather(outputs, rows))
            if self._auxiliary_input_tas is None:
                return values
            return tf.concat([values, tf.gather(self._auxiliary_input_tas.read(time + 1), rows)], -1)

        finished, given = self._inputs_at(time + 1)
        return finished, _with_rows(given, tf.cast(sample_ids, tf.bool), finished, fed_back), state


class GreedyEmbeddingHelper(Helper):
    """Reads the embedding of the likeliest id, until that is `end_token`."""

    def __init__(self, embedding: Any, start_tokens: Any, end_token: Any) -> None:
        self._embedding_fn = embedding_function(embedding)
        self._start_tokens = tf.convert_to_tensor(start_tokens, tf.int32)
        self._end_token = tf.convert_to_tensor(end_token, tf.int32)
        self._batch_size = tf.size(self._start_tokens)
        self._start_inputs = self._embedding_fn(self._start_tokens)

    def initialize(self, name: Any = None) -> Any:
        return tf.fill([self._batch_size], False), self._start_inputs

    def sample(self, time: Any, outputs: Any, state: Any, name: Any = None) -> Any:
        return tf.argmax(outputs, -1, tf.int32)

    def next_inputs(self, time: Any, outputs: Any, state: Any, sample_ids: Any, name: Any = None) -> Any:
        finished = tf.equal(sample_ids, self._end_token)
        inputs = tf.cond(
            tf.reduce_all(finished), lambda: self._start_inputs, lambda: self._embedding_fn(sample_ids)
        )
        return finished, inputs, state


class SampleEmbeddingHelper(GreedyEmbeddingHelper):
    """Draws each id from the decoder's distribution."""

    def __init__(
        self,
        embedding: Any,
        start_tokens: Any,
        end_token: Any,
        softmax_temperature: Any = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(embedding, start_tokens, end_token)
        self._softmax_temperature, self._seed = softmax_temperature, seed

    def sample(self, time: Any, outputs: Any, state: Any, name: Any = None) -> Any:
        temperature = self._softmax_temperature
        return _draw(outputs if temperature is None else outputs / temperature, self._seed)


class InferenceHelper(Helper):
    """Reads what `sample_fn` makes of the outputs, until `end_fn` says that it is the end."""

    def __init__(
        self,
        sample_fn: Any,
        sample_shape: Any,
        sample_dtype: Any,
        start_inputs: Any,
        end_fn: Any,
        next_inputs_fn: Any = None,
    ) -> None:
        self._sample_fn, self._end_fn, self._next_inputs_fn = sample_fn, end_fn, next_inputs_fn
        self._sample_ids_shape, self._sample_ids_dtype = tf.TensorShape(sample_shape), sample_dtype
        self._start_inputs = tf.convert_to_tensor(start_inputs)
        self._batch_size = tf.shape(self._start_inputs)[0]

    def initialize(self, name: Any = None) -> Any:
        return tf.fill([self._batch_size], False), self._start_inputs

    def sample(self, time: Any, outputs: Any, state: Any, name: Any = None) -> Any:
        return self._sample_fn(outputs)

    def next_inputs(self, time: Any, outputs: Any, state: Any, sample_ids: Any, name: Any = None) -> Any:
        inputs = sample_ids if self._next_inputs_fn is None else self._next_inputs_fn(sample_ids)
        return self._end_fn(sample_ids), inputs, state


def embedding_function(embedding: Any) -> Any:
    """`embedding` is a table, or already a function of ids."""
    return embedding if callable(embedding) else lambda ids: tf.compat.v1.nn.embedding_lookup(embedding, ids)


def _unstack_ta(inp: tf.Tensor) -> tf.TensorArray:
    return tf.TensorArray(inp.dtype, tf.shape(inp)[0], element_shape=inp.shape[1:]).unstack(inp)


def _toss(probability: tf.Tensor, count: Any, seed: int | None) -> tf.Tensor:
    return tf.random.uniform([count], dtype=probability.dtype, seed=seed) < probability


def _draw(logits: tf.Tensor, seed: int | None) -> tf.Tensor:
    return tf.random.categorical(logits, 1, tf.int32, seed)[:, 0]


def _with_rows(given: tf.Tensor, chosen: tf.Tensor, finished: tf.Tensor, make: Any) -> tf.Tensor:
    """Puts `make(rows)` in the chosen rows, unless there are none or no step follows."""

    def replaced() -> tf.Tensor:
        rows = tf.where(chosen)
        return tf.tensor_scatter_nd_update(given, rows, make(rows[:, 0]))

    is_needed = tf.reduce_any(chosen) & ~tf.reduce_all(finished)
    return tf.ensure_shape(tf.cond(is_needed, replaced, lambda: given), given.shape)
