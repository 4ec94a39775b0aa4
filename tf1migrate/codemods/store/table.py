"""Which members of tf1_support stand for which TF1 names, over the store.

A TF1 name is written without `tf.`, and covers its aliases. What the calls stage has already moved to a
module of tf1_support is written `tf1_support.module.member`. A form is `module.member`, and in the sets a
bare `module` means all its members.
"""

from tf1migrate.catalog.native_copies import ORIGINALS, PREFIX

_NATIVE_COPIES = {PREFIX + name: (f"tf1_support.{name}",) for name in ORIGINALS}
_GATES = ("GATE_GRAPH", "GATE_NONE", "GATE_OP")

# Each name in a module's `__all__` stands for the same name in these namespaces, where they have it.
NAMESPACES: dict[str, tuple[str, ...]] = {
    **_NATIVE_COPIES,
    "array_inputs": ("tf1_support.estimator_inputs",),
    "cell_wrappers": ("nn.rnn_cell",),
    "confusion_metrics": ("metrics",),
    "ctc": ("nn",),
    "embeddings": ("tf1_support.encoders",),
    "inception": ("contrib.slim.nets.inception", "contrib.slim.nets.inception_v3"),
    "initializers": ("", "initializers"),
    "layer_classes": ("layers",),
    "layer_objects": ("layers",),
    "layers": ("layers",),
    "losses": ("losses",),
    "metrics": ("metrics",),
    "model_ops": ("", "nn"),
    "moving_averages": ("", "train"),
    "optimizer_variants": ("tf1_support.contrib_opt",),
    "pretrained": ("train",),
    "recurrent": ("nn",),
    "resize_ops": ("image",),
    "rnn_cell": ("nn.rnn_cell",),
    "resnets": tuple(f"contrib.slim.nets.resnet_{name}" for name in ("utils", "v1", "v2")),
    "run_hooks": ("train",),
    "scatters": ("",),
    "schedules": ("train",),
    "simple_distributions": ("distributions", "tf1_support.distributions"),
    "slim": ("contrib.framework", "contrib.layers", "contrib.slim", "contrib.slim.layers"),
    "slim_losses": ("contrib.losses",),
    "slim_metrics": ("contrib.metrics",),
    "slim_training": ("contrib.layers", "contrib.slim", "contrib.slim.learning"),
    "slim_utils": ("contrib.slim.utils",),
    "summaries": ("summary",),
    "tables": ("lookup",),
    "templates": ("",),
    "tf1_ops": ("",),
    "training": ("", "train", "tpu"),
    "variables": ("", "train"),
    "vgg": ("contrib.slim.nets.vgg",),
}

# Single names, which go before the above. A bare module stands for a TF1 module that is given an alias.
NAMES: dict[str, str] = {
    "NodeDef": "placement.NodeDef",
    "SparseTensorValue": "steps.SparseValue",
    "colocate_with": "placement.colocate_with",
    "container": "placement.container",
    "contrib.slim": "slim",
    "contrib.slim.model_analyzer.analyze_vars": "slim_variables.analyze_vars",
    "contrib.training.clip_gradient_norms": "slim_training.clip_gradient_norms",
    "contrib.training.create_train_op": "slim_training.create_transformed_train_op",
    "contrib.training.multiply_gradients": "slim_training.multiply_gradients",
    "device": "placement.device",
    "initializers.constant": "initializers.constant_initializer",
    "initializers.identity": "initializers.identity",
    "initializers.ones": "initializers.ones_initializer",
    "initializers.orthogonal": "initializers.orthogonal_initializer",
    "initializers.truncated_normal": "initializers.truncated_normal_initializer",
    "initializers.uniform_unit_scaling": "initializers.uniform_unit_scaling_initializer",
    "initializers.variance_scaling": "initializers.variance_scaling_initializer",
    "nn.rnn_cell": "rnn_cell",
    "no_regularizer": "regularizers.no_regularizer",
    "python.ops.control_flow_ops": "model_ops",
    "python.training.moving_averages": "moving_averages",
    "tf1_support.estimators.Estimator": "native_estimators.Estimator",
    "tf1_support.rnn_base.LayerRNNCell": "rnn_cell.LayerRNNCell",
    "tf1_support.tpu_estimators.TPUEstimator": "native_estimators.TPUEstimator",
    **{f"train.Optimizer.{gate}": f"training.Optimizer.{gate}" for gate in _GATES},
    "train.Scaffold": "native_estimators.Scaffold",
    "train.checkpoint_exists": "checkpoints.checkpoint_exists",
    "train.replica_device_setter": "placement.replica_device_setter",
}

# These open variable scopes or name variables after them, so a script that stays in graph mode and shares
# the model must use them too.
SCOPED: set[str] = {
    *_NATIVE_COPIES,
    "cell_wrappers",
    "embeddings",
    "inception",
    "layer_classes",
    "layer_objects",
    "layers",
    "moving_averages",
    "optimizer_variants",
    "recurrent",
    "resnets",
    "rnn_cell",
    "slim",
    "slim_losses",
    "slim_metrics",
    "slim_training",
    "slim_utils",
    "slim_variables",
    "templates",
    "training.AdadeltaOptimizer",
    "training.AdagradOptimizer",
    "training.AdamOptimizer",
    "training.CrossShardOptimizer",
    "training.FtrlOptimizer",
    "training.GradientDescentOptimizer",
    "training.MomentumOptimizer",
    "training.Optimizer",
    "training.RMSPropOptimizer",
    "variables.Variable",  # the store's optimizers cannot train TF1's reference variables
    "variables.VariableScope",
    "variables.get_local_variable",
    "variables.get_or_create_global_step",
    "variables.get_variable",
    "variables.get_variable_scope",
    "variables.variable_op_scope",
    "variables.variable_scope",
    "vgg",
}

# These do not work in graph mode.
TRACED_ONLY: set[str] = {
    "array_inputs",
    "native_estimators",
    "pretrained",
    "run_hooks",
}

# These are of use without being called.
CONSTANTS: set[str] = {
    *_NATIVE_COPIES,
    "losses.Reduction",
    "placement.NodeDef",
    "resize_ops.ResizeMethod",
    "rnn_cell.LSTMStateTuple",
    "rnn_cell.LayerRNNCell",
    "rnn_cell.RNNCell",
    "run_hooks.NanLossDuringTrainingError",
    "slim_training.OPTIMIZER_SUMMARIES",
    "training.Optimizer",
    *(f"training.Optimizer.{gate}" for gate in _GATES),
    "variables.AUTO_REUSE",
    "variables.GraphKeys",
    "variables.VariableScope",
}

# TF2 has these names with another meaning, so the forms stand only for what is left on `tf.compat.v1`.
COMPAT_ONLY: set[str] = {
    "ctc",
    "initializers",
    "losses",
    "metrics",
    "model_ops",
    "placement.device",
    "resize_ops",
    "tf1_ops",
}
