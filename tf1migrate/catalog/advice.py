"""What a person does next about a symbol that stays on compat, or that no longer runs.

Advice is given only where it holds for every symbol that its pattern matches. A namespace that mixes
several kinds of thing, such as contrib.layers, has patterns for its members and none for the whole.
"""

from __future__ import annotations

import re
from functools import cache

from tf1migrate.catalog.symbols import Kind, Symbol

_LAYERS = r"(layers|contrib\.(layers|slim))\."
_CELLS = r"(contrib\.rnn|nn\.rnn_cell)\."

# The first pattern that matches a whole canonical name, or the namespace or class that it is in, decides.
_ADVICE = {
    # Sessions and graphs
    r"(Interactive)?Session|train\.(Monitored\w*Session|Supervisor)": "run the model eagerly",
    r"placeholder(_with_default)?|sparse\.placeholder": "make it a parameter of a function",
    r"(global_|local_)?variables_initializer|tables_initializer|initializers\.(\w+_)?(variables|tables\w*)": (
        "eager variables and tables need no initializer, so it goes with the Session"
    ),
    r"(global|trainable)_variables": "take the variables from the tf.Module or Keras model that holds them",
    r"(add_to|get)_collection(s|_ref)?": "keep the values in a list of your own",
    r"variable_scope|get_(local_)?variable": "keep variables in a tf.Module",
    r"gradients|hessians": "use tf.GradientTape",
    r"ConfigProto|GPUOptions": "use tf.config",
    r"assign(_add|_sub)?": "call the variable's method of that name",
    # Input
    r"data\.(make_\w+_iterator|Iterator)": "loop over the dataset, once its consumer runs eagerly",
    r"(TFRecord|TextLine|WholeFile|FixedLengthRecord)Reader": "read with tf.data",
    r"train\.((\w+_)?batch(_join)?|\w*input_producer)": "read with tf.data",
    r"train\.(queue_runner\.)?start_queue_runners": "it goes once tf.data reads all of the input",
    r"contrib\.learn\.datasets\.(load_dataset|mnist\.\w+)": "load the data with tf.keras.datasets",
    r"contrib\.lookup\.(HashTable|index_table_from_\w+)": "use tf.lookup.StaticHashTable",
    r"feature_column\.\w*column\w*": "use Keras preprocessing layers",
    # Models
    _LAYERS + r"(dense|fully_connected|Dense)": "use tf.keras.layers.Dense",
    _LAYERS + r"(batch_norm(alization)?|BatchNormalization)": "use tf.keras.layers.BatchNormalization",
    _LAYERS + r"layer_norm": "use tf.keras.layers.LayerNormalization, minding its axis and epsilon",
    _LAYERS + r"(?i:(separable_?)?conv(olution)?[123]d(_?transpose)?|(max|avg|average)_?pool(ing)?[123]d"
    r"|dropout|flatten)": "use its counterpart in tf.keras.layers",
    _LAYERS + r"l(1|2|1_l2)_regularizer": "use tf.keras.regularizers, minding that its L2 is not halved",
    _CELLS + r"(Basic)?LSTM(Block)?Cell": "use tf.keras.layers.LSTMCell",
    _CELLS + r"GRU(Block)?Cell": "use tf.keras.layers.GRUCell",
    _CELLS + r"BasicRNNCell": "use tf.keras.layers.SimpleRNNCell",
    _CELLS + r"MultiRNNCell": "use tf.keras.layers.StackedRNNCells",
    r"nn\.(dynamic|static)_rnn": "use tf.keras.layers.RNN",
    r"nn\.(static_bidirectional|bidirectional_dynamic)_rnn": "use tf.keras.layers.Bidirectional",
    r"(contrib\.)?distributions|contrib\.bayesflow": "use tensorflow_probability",
    r"(glorot|truncated|random)_(normal|uniform)_initializer|(orthogonal|variance_scaling)_initializer"
    r"|initializers\.(\w+_(normal|uniform)|orthogonal|variance_scaling)": (
        "use tf.keras.initializers, with the TF1 defaults spelled out"
    ),
    # Training
    r"train\.(Adadelta|Adagrad|Adam|Ftrl|GradientDescent|Momentum|RMSProp)Optimizer": (
        "use tf.keras.optimizers, with gradients from tf.GradientTape"
    ),
    r"train\.((cosine|exponential|inverse_time|polynomial)_decay(_restarts)?|piecewise_constant(_decay)?)": (
        "use tf.keras.optimizers.schedules"
    ),
    r"train\.(get_|create_|get_or_create_)global_step": "count steps in a tf.Variable",
    r"train\.Saver": "use tf.train.Checkpoint; its files have other keys",
    r"metrics\.(accuracy|auc|mean|mean_iou|(root_)?mean_(absolute|squared)_error|precision|recall)": (
        "use tf.keras.metrics"
    ),
    r"losses\.(\w+_cross_entropy|mean_squared_error|absolute_difference|(huber|hinge|log)_loss)": (
        "use tf.keras.losses, minding from_logits and how weights are averaged"
    ),
    r"summary\.FileWriter": "use tf.summary.create_file_writer",
    r"summary\.(scalar|histogram|image|audio|text)": "use TF2's function of that name, with a step",
    r"summary\.merge(_all)?": "TF2 writes each summary as it is made, so it goes with the Session",
    r"(contrib\.learn|estimator)\.Estimator": "move the model to tf.keras.Model and call fit",
    r"(contrib\.)?tpu\.(CrossShardOptimizer|TPUEstimator|rewrite|replicate)": "use tf.distribute.TPUStrategy",
    r"contrib\.distribute\.\w+Strategy": "use the strategies in tf.distribute",
    r"contrib\.eager\.(implicit_\w+|\w*gradients_function)": "use tf.GradientTape",
    r"saved_model\.((builder\.)?(SavedModel)?Builder|simple_save)": "use tf.saved_model.save",
    r"saved_model\.(loader\.)?load": "use tf.saved_model.load",
    r"(contrib\.)?lite\.(TFLite|Toco)Converter": "use tf.lite.TFLiteConverter.from_saved_model",
    r"contrib\.(quantize|model_pruning)": "use tensorflow_model_optimization",
    r"contrib\.gan": "use tensorflow_gan",
    r"contrib\.(tensor_forest|boosted_trees)": "use the ydf package",
    r"contrib\.(kafka|hadoop|cloud)": "use tensorflow_io",
    # Operations
    r"where": "TF2's tf.where broadcasts: give a vector condition trailing axes, then drop compat.v1",
    r"div": "write // for integers and / for floats",
    r"image\.resize(_images|_area|_bicubic|_bilinear|_nearest_neighbor)?": (
        "tf.image.resize samples at other positions; use it if you will train again"
    ),
    r"python\.client\.device_lib": "use tf.config.list_physical_devices",
    r"python\.debug": "use tf.debugging, or a Python debugger on eager code",
}


@cache
def advice(name: str) -> str:
    """Empty if none is known to be right."""
    match = _patterns().fullmatch(name)
    return list(_ADVICE.values())[int(match.lastgroup[1:])] if match and match.lastgroup else ""


@cache
def _patterns() -> re.Pattern[str]:
    return re.compile("|".join(rf"(?P<_{n}>(?:{pattern})(?:\..*)?)" for n, pattern in enumerate(_ADVICE)))


def why_compat(symbol: Symbol) -> str:
    if symbol.kind is Kind.GRAPH:
        return "is part of the graph API"
    return (
        "has a TF2 form, but not one known to do the same here"
        if symbol.survives or symbol.native
        else "is not in native TF2"
    )
