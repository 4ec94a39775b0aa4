"""How each symbol behaves under eager execution. Introspection cannot tell, so it is written here.

The first pattern that matches a symbol's canonical name decides. With no match, a module or a constant
is `host`, a symbol with a native form is `pure` (`host` if it is a class), and any other is `graph`.
"""

KINDS = [
    ("pure", "random.stateless_* contrib.stateless.*"),
    (
        "graph",
        """
        Graph Operation import_graph_def gradients hessians init_scope variable_creator_scope queue.*
        graph_util.* summary.audio summary.histogram summary.image summary.scalar summary.text
        data.Iterator data.Iterator.* data.make_*_iterator data.Dataset.make_*_iterator
        data.experimental.make_saveable_from_iterator data.experimental.CheckpointInputPipelineHook
        losses.add_loss losses.get_* random.get_seed CriticalSection distribute.* tpu.* xla.*
        nondifferentiable_batch_function train.SyncReplicasOptimizer nn.rnn_cell.[!L]* nn.rnn_cell.LSTMCell
        keras.backend.placeholder keras.backend.?et_session keras.backend.function keras.backend.gradients
        keras.backend.learning_phase* keras.backend.manual_variable_initialization keras.estimator.*
        """,
    ),
    (
        "host",
        """
        app.* flags.* logging.* gfile.* io.gfile.* resource_loader.* compat.* config.* sysconfig.* errors.*
        contrib.framework.get_name_scope contrib.tensorboard.* python.data.util.*
        nest.* contrib.framework.nest.* autograph.* lite.* io.tf_record_iterator io.TFRecord* io.write_graph
        *Proto *Def *Options RunMetadata Event Summary SummaryMetadata SessionLog LogMessage TensorInfo
        AttrValue NameAttrList summary.SummaryDescription summary.TaggedRunMetadata
        Dimension GraphKeys SparseTensorValue ragged.RaggedTensorValue ragged.constant_value
        dimension_at_index dimension_value dtypes.as_dtype is_tensor get_static_value get_logger
        make_ndarray make_tensor_proto load_library load_op_library load_file_system_library
        device name_scope function custom_gradient no_gradient register_tensor_conversion_function
        executing_eagerly enable_* disable_* *_enabled random.set_random_seed
        debugging.?et_log_device_placement debugging.is_numeric_tensor debugging.assert_proper_iterable
        initializers.constant initializers.he_* initializers.identity initializers.lecun_* initializers.ones
        initializers.orthogonal initializers.truncated_normal initializers.variance_scaling
        initializers.uniform_unit_scaling glorot_*_initializer random_*_initializer zeros_initializer
        *.xavier_initializer* *.variance_scaling_initializer contrib.*_regularizer no_regularizer
        *_partitioner losses.Reduction image.ResizeMethod nn.rnn_cell.LSTMStateTuple estimator.ModeKeys
        test.main test.benchmark_config test.create_local_cluster
        test.is_* test.gpu_device_name test.get_temp_dir test.test_src_dir_path test.Stub*
        train.NewCheckpointReader train.checkpoint_exists train.checkpoints_iterator train.latest_checkpoint
        train.get_checkpoint_* train.list_variables train.load_* train.summary_iterator train.Coordinator
        train.generate_checkpoint_state_proto train.update_checkpoint_state train.remove_checkpoint
        saved_model.contains_saved_model data.get_output_* data.experimental.get_structure
        data.experimental.*Structure feature_column.*_column* feature_column.make_parse_example_spec
        keras.datasets.* keras.utils.* keras.preprocessing.* keras.initializers.* keras.regularizers.*
        contrib.training.HParams contrib.framework.deprecated* contrib.*.add_arg_scope contrib.*.arg_scope
        python.platform.* python.util.* python.lib.io.* python.client.device_lib.* python.client.timeline.*
        python.framework.tensor_shape.* python.framework.dtypes.* python.framework.errors* python.debug.*
        python.framework.tensor_util.* python.pywrap_tensorflow.* python.tools.inspect_checkpoint.*
        python.eager.context.* core.*
        """,
    ),
    (
        "random",
        """
        random.[!e]* multinomial image.random_* image.sample_distorted_bounding_box image.extract_glimpse
        layers.dropout contrib.layers.dropout nn.dropout nn.nce_loss nn.sampled_softmax_loss
        nn.fractional_*_pool
        """,
    ),
    (
        "effect",
        """
        debugging.Assert debugging.assert_* debugging.check_numerics Print print
        py_func py_function numpy_function
        assign assign_add assign_sub count_up_to batch_scatter_update scatter_[!n]* scatter_nd_*
        io.read_file io.write_file io.matching_files timestamp group no_op tuple control_dependencies
        saved_model.save
        """,
    ),
    (
        "state",
        """
        Variable Variable.* Module TensorArray GradientTape data.* contrib.data.* lookup.* contrib.lookup.*
        train.*Optimizer train.Optimizer.* train.Checkpoint train.CheckpointManager keras.*
        train.ExponentialMovingAverage io.match_filenames_once saved_model.load_v2 random.experimental.*
        """,
    ),
    (
        "pure",
        """
        losses.* sparse.SparseTensor RaggedTensor IndexedSlices linalg.* to_* div where cond case while_loop
        substr string_split strings.split sparse_to_dense sparse.merge sparse.reduce_*_sparse sparse_matmul
        batch_gather setdiff1d clip_by_average_norm convert_to_tensor_or_* quantize_v2 quantization.*
        math.accumulate_n guarantee_const image.* nn.xw_plus_b nn.relu_layer nn.conv* nn.ctc_* nn.quantized_*
        nn.depthwise_* nn.fused_batch_norm nn.*embedding_lookup* nn.softmax_cross_entropy_with_logits*
        layers.flatten layers.*_pooling?d contrib.layers.flatten contrib.layers.???_pool2d
        contrib.layers.one_hot_encoding
        """,
    ),
]
