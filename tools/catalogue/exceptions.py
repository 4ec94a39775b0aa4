"""What introspection cannot find out: which different functions give the same results, and old names."""

# TF2 has another function under the same name, which gives the same results for the parameters that
# both have. What depends on the arguments is checked per call, in codemods/calls/guards.py.
SAME_RESULTS = """
    DeviceSpec Variable Variable.* Session.* argmax argmin batch_to_space boolean_mask constant case
    convert_to_tensor count_nonzero decode_raw device executing_eagerly expand_dims foldl foldr gather
    gather_nd map_fn name_scope ones_like pad strings.reduce_join reverse_sequence scan shape size
    squeeze transpose tuple variable_creator_scope zeros_like VariableAggregation
    autograph.to_code autograph.to_graph debugging.assert_[aeglnpr]*
    data.Dataset data.Dataset.* data.*Dataset data.experimental.make_*_dataset
    image.crop_and_resize image.draw_bounding_boxes io.* norm lookup.Static*Table math.*
    nn.batch_norm_with_global_normalization nn.conv?d nn.conv?d_transpose nn.convolution nn.crelu
    nn.depth_to_space nn.space_to_depth nn.space_to_batch nn.depthwise_conv2d nn.separable_conv2d nn.pool
    nn.dilation2d nn.erosion2d nn.max_pool_with_argmax nn.moments nn.weighted_moments
    nn.sufficient_statistics nn.*embedding_lookup* nn.nce_loss nn.sampled_softmax_loss
    nn.sigmoid_cross_entropy_with_logits nn.sparse_softmax_cross_entropy_with_logits
    nn.weighted_cross_entropy_with_logits image.sample_distorted_bounding_box random.poisson
    saved_model.contains_saved_model sparse.add sparse.concat sparse.reduce_max sparse.reduce_sum
    sparse.segment_* sparse.split strings.length strings.substr strings.to_hash_bucket strings.to_number
    train.Checkpoint keras.*
"""

# The same, under another name.
MOVED = {
    "COMPILER_VERSION": "version.COMPILER_VERSION",
    "GIT_VERSION": "version.GIT_VERSION",
    "VERSION": "version.VERSION",
    "arg_max": "argmax",
    "arg_min": "argmin",
    "batch_to_space_nd": "batch_to_space",
    "config.experimental_run_functions_eagerly": "config.run_functions_eagerly",
    "contrib.framework.get_name_scope": "get_current_name_scope",
    "contrib.framework.nest.is_sequence": "nest.is_nested",
    "image.extract_image_patches": "image.extract_patches",
    "floor_div": "math.floordiv",
    "math.accumulate_n": "add_n",
    "random.multinomial": "random.categorical",
    "nn.avg_pool": "nn.avg_pool2d",  # TF2's avg_pool and max_pool need the rank of their input
    "nn.max_pool": "nn.max_pool2d",
    "nn.softmax_cross_entropy_with_logits_v2": "nn.softmax_cross_entropy_with_logits",
    "random.set_random_seed": "random.set_seed",
    "random.stateless_multinomial": "random.stateless_categorical",
    "substr": "strings.substr",
    "train.NewCheckpointReader": "train.load_checkpoint",
}

# A TF1 parameter that the TF2 function lacks becomes the first of these that it has. Keras is left out,
# since the same call must work with Keras 2, which another part of the program may need.
RENAMED_PARAMETERS = {
    "box_ind": "box_indices",
    "batch_dim": "batch_axis",
    "bytes": "input_bytes",
    "concat_dim": "axis",
    "device_name_or_function": "device_name",
    "dilation_rate": "dilations",
    "dim": "axis",
    "dimension": "axis",
    "expand_nonconcat_dim": "expand_nonconcat_dims",
    "filepattern": "ckpt_dir_or_file",
    "filter": "filters",
    "fn1": "true_fn",
    "fn2": "false_fn",
    "input_tensor": "input",
    "keep_dims": "keepdims",
    "kernel": "filters",
    "ksizes": "sizes",
    "m": "mean",
    "msg": "message",
    "o": "seq",
    "output_dtype": "dtype",
    "preferred_dtype": "dtype_hint",
    "rate": "dilations",
    "rates": "dilations",
    "reduction_axes": "axis",
    "reduction_indices": "axis",
    "seq_dim": "seq_axis",
    "split_dim": "axis",
    "squeeze_dims": "axis",
    "string_tensor": "input",
    "t": "x input",
    "Targmax": "output_dtype",
    "targets": "labels",
    "tensor": "input",
    "thresh": "threshold",
    "v": "variance",
    "value": "input",
    "virtual_devices": "logical_devices",
}
# Where the rule above is not enough. "" marks a parameter that TF2 has but deprecates.
RENAMED_PER_SYMBOL = {
    "map_fn": {"dtype": "fn_output_signature", "back_prop": ""},
    "foldl": {"back_prop": ""},
    "foldr": {"back_prop": ""},
    "scan": {"back_prop": ""},
    "gather": {"validate_indices": ""},
    "function": {"experimental_relax_shapes": "reduce_retracing", "experimental_compile": "jit_compile"},
    "keras.optimizers.*": {"lr": "learning_rate", "decay": ""},
    "keras.regularizers.l1": {"l": "l1"},
    "keras.regularizers.l2": {"l": "l2"},
    "keras.layers.*": {"batch_input_shape": "", "weights": ""},
}
# Arguments that TF2 needs and TF1 did not have.
ADDED_ARGUMENTS = {
    "nn.dilation2d": {"data_format": "'NHWC'"},
    "nn.erosion2d": {"data_format": "'NHWC'"},
    "image.draw_bounding_boxes": {"colors": "None"},
}
# A default that is None on one side is worked out inside the function. For these it comes to the same.
DEFAULTS_THAT_AGREE = """
    keepdims data_format dilations out_type output_dtype threshold expand_nonconcat_dims reader seed
    padding extrapolation_value axis name epsilon dtype jit_compile reduce_retracing verbose
    ragged sparse min_lr negative_slope label_smoothing reduction alpha_initializer width dpi
"""

# Names that mean exactly what another TF 1.15 name does. Those on the left of OLD_NAMES were gone by then.
SYNONYMS = {
    "all_variables": "global_variables",
    "initialize_all_tables": "tables_initializer",
    "initialize_all_variables": "global_variables_initializer",
    "initialize_local_variables": "local_variables_initializer",
    "initialize_variables": "variables_initializer",
    "contrib.eager.defun": "function",
    "contrib.eager.enable_eager_execution": "enable_eager_execution",
    "contrib.eager.Variable": "Variable",
    "contrib.framework.get_global_step": "train.get_global_step",
    "contrib.framework.create_global_step": "train.create_global_step",
    "contrib.framework.get_or_create_global_step": "train.get_or_create_global_step",
    "contrib.framework.init_from_checkpoint": "train.init_from_checkpoint",
    "contrib.framework.list_variables": "train.list_variables",
    "contrib.framework.load_checkpoint": "train.load_checkpoint",
    "contrib.framework.load_variable": "train.load_variable",
    "contrib.layers.safe_embedding_lookup_sparse": "nn.safe_embedding_lookup_sparse",
    "contrib.metrics.confusion_matrix": "math.confusion_matrix",
    "contrib.tfprof.tfprof_logger.write_op_log": "profiler.write_op_log",
    "python.pywrap_tensorflow.NewCheckpointReader": "train.NewCheckpointReader",
}
# Members of private modules that the survey cannot tell from the public name, by the namespace that has it.
PRIVATE_SYNONYMS = {
    "core.example.example_pb2": ("train.", "Example SequenceExample"),
    "core.example.feature_pb2": (
        "train.",
        "BytesList Feature FeatureList FeatureLists Features FloatList Int64List",
    ),
    "core.framework.summary_pb2": ("", "Summary"),
    "python.framework.constant_op": ("", "constant"),
    "python.framework.dtypes": (
        "",
        "bfloat16 bool complex128 complex64 double float16 float32 float64 half int16 int32 int64 int8 "
        "resource string uint16 uint32 uint64 uint8 variant",
    ),
    "python.framework.ops": ("", "colocate_with"),
    "python.ops.array_ops": ("", "constant ensure_shape newaxis"),
    "python.ops.gen_math_ops": ("", "mul neg sub"),
    "python.ops.image_ops": ("image.", "ResizeMethod"),
    "python.ops.lookup_ops": (
        "contrib.lookup.",
        "index_table_from_tensor index_to_string_table_from_tensor",
    ),
    "python.ops.math_ops": (
        "",
        "reduce_all reduce_any reduce_logsumexp reduce_max reduce_mean reduce_min reduce_prod reduce_sum",
    ),
    "python.ops.state_ops": ("", "is_variable_initialized"),
    "python.ops.variable_scope": ("", "AUTO_REUSE"),
    "python.ops.variables": ("", "Variable"),
    "python.platform.flags": ("flags.", "FLAGS"),
    "python.platform.tf_logging": ("logging.", "DEBUG ERROR FATAL INFO WARN"),
}
OLD_NAMES = {
    "flags.FlagsError": "flags.Error",
    "batch_cholesky": "linalg.cholesky",
    "batch_fft": "signal.fft",
    "batch_ifft": "signal.ifft",
    "batch_matmul": "matmul(x, y, adj_x, adj_y, name) x:a y:b adj_x:adjoint_a adj_y:adjoint_b",
    "batch_matrix_band_part": "linalg.band_part",
    "batch_matrix_determinant": "linalg.det",
    "batch_matrix_diag": "linalg.diag",
    "batch_matrix_diag_part": "linalg.diag_part",
    "batch_matrix_inverse": "linalg.inv",
    "batch_matrix_solve": "linalg.solve",
    "batch_matrix_transpose": "linalg.matrix_transpose",
    "complex_abs": "abs",
    "concat_v2": "concat",
    "inv": "math.reciprocal",
    "list_diff": "setdiff1d",
    "listdiff": "setdiff1d",
    "mul": "multiply",
    "neg": "negative",
    "pack": "stack",
    "select": "where(condition, t, e, name) t:x e:y",
    "sub": "subtract",
    "unpack": "unstack",
    "image.per_image_whitening": "image.per_image_standardization",
    "audio_summary": "summary.audio(tag, tensor, sample_rate, max_outputs, collections) tag:name",
    "histogram_summary": "summary.histogram(tag, values, collections) tag:name",
    "image_summary": "summary.image(tag, tensor, max_images, collections) tag:name max_images:max_outputs",
    "scalar_summary": "summary.scalar(tags, values, collections) tags:name values:tensor",
    "merge_all_summaries": "summary.merge_all",
    "merge_summary": "summary.merge",
    "train.SummaryWriter": "summary.FileWriter",
    "nn.rnn": "nn.static_rnn",
    "nn.bidirectional_rnn": "nn.static_bidirectional_rnn",
    "nn.state_saving_rnn": "nn.static_state_saving_rnn",
    **{
        f"contrib.linalg.LinearOperator{kind}": f"linalg.LinearOperator{kind}"
        for kind in ("Diag", "FullMatrix", "Identity", "LowerTriangular", "ScaledIdentity")
    },
    "contrib.linalg.LinearOperatorTriL": "linalg.LinearOperatorLowerTriangular",
    "contrib.data.Dataset": "data.Dataset",
    "contrib.data.FixedLengthRecordDataset": "data.FixedLengthRecordDataset",
    "contrib.data.Iterator": "data.Iterator",
    "contrib.data.TFRecordDataset": "data.TFRecordDataset",
    "contrib.data.TextLineDataset": "data.TextLineDataset",
}
# Modules of TF 1.0 and 1.1, whose members are now in the public namespace on the right.
OLD_MODULES = {
    "contrib.rnn.core_rnn_cell": "nn.rnn_cell",
    "contrib.rnn.python.ops.core_rnn": "contrib.rnn",
    "contrib.rnn.python.ops.core_rnn_cell": "nn.rnn_cell",
    "contrib.rnn.python.ops.core_rnn_cell_impl": "nn.rnn_cell",
}
# Gone by 1.15, with no function of the same shape: {name: parameters}.
OLD_SIGNATURES = {
    "contrib.data.batch_and_drop_remainder": "batch_size",
    "contrib.data.padded_batch_and_drop_remainder": "batch_size padded_shapes padding_values",
}

# Members of the first namespace forward to the member of the same name in the second, if it has one.
FORWARDING = {
    "contrib.data": "data.experimental",
    "contrib.signal": "signal",
    "contrib.stateless": "random",
    "saved_model.constants": "saved_model",
    "saved_model.signature_constants": "saved_model",
    "saved_model.tag_constants": "saved_model",
}
# Where tf-slim keeps what was in contrib, likeliest first. Members that it lacks have no outcome there.
SLIM = {
    "contrib.slim.python.slim": "tf_slim",
    "contrib.slim": "tf_slim tf_slim.data tf_slim.layers",
    "contrib.layers.python.layers": "tf_slim.layers",
    "contrib.layers.python.ops": "tf_slim.layers",
    "contrib.layers.summaries": "tf_slim.layers.summaries",
    "contrib.layers": "tf_slim",
    "contrib.framework.python.ops": "tf_slim.ops",
    "contrib.framework": "tf_slim",
    "contrib.losses.python.losses": "tf_slim.losses",
    "contrib.losses": "tf_slim.losses",
    "contrib.metrics.python.metrics": "tf_slim.metrics",
    "contrib.metrics.python.ops": "tf_slim.metrics",
    "contrib.metrics": "tf_slim.metrics",
    "contrib.training.python.training": "tf_slim.training",
    "contrib.training": "tf_slim.training.training tf_slim.training.evaluation",
}
# Modules that live on under another name, with those of their members that the new one has.
MOVED_MODULES = {
    "contrib.framework.nest": "tensorflow.python.util.nest",
    "contrib.tensorboard.plugins.projector": "tensorboard.plugins.projector",
    "python.training.gen_training_ops": "tensorflow.python.ops.gen_training_ops",
    "python.training.training_ops": "tensorflow.python.ops.gen_training_ops",
    "python.training.tracking.base": "tensorflow.python.trackable.base",
    "python.training.tracking.data_structures": "tensorflow.python.trackable.data_structures",
    "python.training.tracking.tracking": "tensorflow.python.trackable.autotrackable",
    "python.training.tracking.util": "tensorflow.python.checkpoint.checkpoint",
}
# Private members that are now in another private module.
MOVED_MEMBERS = {
    "python.data.util.nest.is_sequence": "tensorflow.python.data.util.nest:is_nested",
    "python.ops.variables.RefVariable": "tensorflow.python.ops.ref_variable:RefVariable",
}
# Modules that slim had only because of its star imports. Programs reached public functions through them.
BORROWED_BY_SLIM = """
    python.framework.dtypes python.framework.ops python.ops.array_ops python.ops.clip_ops
    python.ops.control_flow_ops python.ops.init_ops python.ops.math_ops python.ops.nn python.ops.nn_ops
    python.ops.random_ops python.ops.variable_scope python.summary.summary
"""
# Private modules whose members are not listed, since programs do not import from them or need no change.
UNLISTED_MODULES = """
    core.* *.gen_* *pywrap_tensorflow_internal *pywrap_tensorflow python.autograph.* python.distribute.*
    python.keras.api* python.keras.applications.* python.tools.* contrib.specs* contrib.keras.api.*
    contrib.grid_rnn* contrib.timeseries* contrib.labeled_tensor* contrib.tensor_forest* python
    contrib.quantization.* python.ops.standard_ops
"""
