"""What a person does next about a symbol that stays on compat, or that no longer runs."""

from __future__ import annotations

import re
from functools import cache

from tf1migrate.catalog.symbols import Kind, Symbol

# The first pattern that matches the start of a canonical name decides.
_ADVICE = {
    r"contrib\.crf": "copy the functions from TensorFlow Addons (tfa.text.crf), which ended with TF 2.15",
    r"(contrib\.(legacy_)?|nn\.)seq2seq": "write the decoding loop around a tf.keras.layers RNN cell",
    r"contrib\.cudnn_rnn": "use CudnnCompatibleLSTMCell or CudnnCompatibleGRUCell, to read its checkpoints",
    r"contrib\.rnn|nn\.(rnn_cell|\w*_rnn)": "use tf.keras.layers.LSTM, GRU, RNN or Bidirectional",
    r"(contrib\.)?distributions|contrib\.bayesflow": "use tensorflow_probability",
    r"contrib\.(learn\.datasets)|examples|models": "load the data with tf.keras.datasets",
    r"contrib\.(learn|estimator|predictor)|estimator": "move the model to tf.keras.Model and call fit",
    r"(contrib\.)?tpu": "use tf.distribute.TPUStrategy",
    r"(contrib\.)?distribute": "use the strategies in tf.distribute",
    r"(contrib\.)?summary": "use tf.summary.create_file_writer and tf.summary.scalar(name, value, step)",
    r"contrib\.eager": "TF2 is eager by default: use tf.GradientTape, tf.function and tf.train.Checkpoint",
    r"contrib\.image": "use tf.image, or tf.keras.layers.RandomRotation and its like",
    r"contrib\.(lookup)": "use tf.lookup.StaticHashTable or tf.lookup.StaticVocabularyTable",
    r"contrib\.data|data\.experimental": "use the tf.data.Dataset method that does the same",
    r"contrib\.(ffmpeg|cloud|kafka|hadoop)": "use tensorflow_io",
    r"contrib\.(quantize|model_pruning)": "use tensorflow_model_optimization",
    r"contrib\.gan": "use tensorflow_gan",
    r"contrib\.(tensor_forest|boosted_trees)": "use the ydf package",
    r"contrib\.lite|lite": "use tf.lite.TFLiteConverter.from_saved_model",
    r"contrib\.opt|train\.\w*Optimizer": "use tf.keras.optimizers, with gradients from tf.GradientTape",
    r"contrib\.(layers\.\w*column)|feature_column": "use Keras preprocessing layers",
    r"contrib\.(layers|slim)|layers": "use tf.keras.layers",
    r"(contrib\.)?metrics": "use tf.keras.metrics",
    r"(contrib\.)?losses": "use tf.keras.losses, minding from_logits and how weights are averaged",
    r"\w*Session|train\.(\w*Monitored|Supervisor|\w*Hook|Scaffold|Session)": "run the model eagerly",
    r"(\w+\.)?placeholder": "make it a parameter of a function",
    r"data\.(make_\w*iterator|Iterator)": "loop over the dataset, once its consumer runs eagerly",
    r"\w*Reader|train\.(\w*batch|\w*producer|\w*queue_runner)": "read with tf.data",
    r"\w*variable_scope|get_(local_)?variable|Variable|AUTO_REUSE": "keep variables in a tf.Module",
    r"\w*variables_initializer": "eager variables need no initializer",
    r"\w*collection|GraphKeys|\w*_variables|initializers\.\w*(variables|tables)": "keep them in a list",
    r"train\.(Saver|\w*meta_graph|init_from)": "use tf.train.Checkpoint; its files have other keys",
    r"train\.\w*_decay": "use tf.keras.optimizers.schedules",
    r"train\.\w*global_step": "count steps in a tf.Variable",
    r"gradients|hessians": "use tf.GradientTape",
    r"saved_model": "use tf.saved_model.save and tf.saved_model.load",
    r"ConfigProto|GPUOptions": "use tf.config",
    r"where$": "TF2's tf.where broadcasts: give a vector condition trailing axes, then drop compat.v1",
    r"div$": "write // for integers and / for floats",
    r"image\.[Rr]esize": "tf.image.resize samples at other positions; use it if you will train again",
    r"\w*_initializer|initializers": "use tf.keras.initializers, with the TF1 defaults spelled out",
    r"keras": "check the call against Keras 3",
    r"python\.client\.device_lib": "use tf.config.list_physical_devices",
    r"python\.debug": "use tf.debugging, or a Python debugger on eager code",
    r"(python|core|tools|compiler)\b": "use a public API in its place",
    r"contrib": "replace it, or copy its source from TensorFlow 1.15 into the project",
}


@cache
def advice(name: str) -> str:
    match = _patterns().match(name)
    if match is None or match.lastgroup is None:
        return "see the migration note in its TensorFlow documentation"
    return list(_ADVICE.values())[int(match.lastgroup[1:])]


@cache
def _patterns() -> re.Pattern[str]:
    return re.compile("|".join(f"(?P<_{number}>{pattern})" for number, pattern in enumerate(_ADVICE)))


def why_compat(symbol: Symbol) -> str:
    if symbol.kind is Kind.GRAPH:
        return "is part of the graph API"
    return (
        "has a TF2 form, but not one known to do the same here"
        if symbol.survives or symbol.native
        else "is not in native TF2"
    )
