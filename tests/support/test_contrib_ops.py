def test_embeddings(same_on_both):
    same_on_both("""
        layers = tf.contrib.layers
        ids = tf.constant([[1, 3, 1], [0, 0, 0], [2, 0, 0]])
        outputs = [
            layers.embed_sequence(ids, 5, 2, regularizer=tf.nn.l2_loss),
            layers.embed_sequence(ids, vocab_size=5, embed_dim=2, unique=True, trainable=True),
            layers.embed_sequence(ids, scope="EmbedSequence", reuse=True),
            layers.bow_encoder(ids, 5, 2),
            layers.bow_encoder(ids, 5, 2, sparse_lookup=False, scope="dense"),
        ]
        print([output.shape.as_list()[1:] for output in outputs], [v.name for v in tf.model_variables()])
        probe.report([outputs, tf.losses.get_regularization_losses()])
    """)


def test_small_functions(same_on_both):
    same_on_both("""
        x = tf.constant(probe.values("x", 3, 4, 5) * 4)
        framework = tf.contrib.framework
        percentile = tf.contrib.distributions.percentile
        outputs = [tf.contrib.sparsemax.sparsemax(x[0]), framework.reduce_sum_n([x, x[0]])]
        outputs += [framework.with_shape([], x[:1, 0, 0]), framework.with_shape(tf.shape(x), x)]
        outputs += [framework.with_same_shape(x[1], x[0]), tf.contrib.nn.alpha_dropout(x, 1.0)]
        for how in None, "lower", "higher":
            outputs += [percentile(x, 50, interpolation=how), percentile(x, 30.0, [0, -1], how, True)]
        outputs += [percentile(x, 100, 1), percentile(x, 0, keep_dims=True)]
        dropped = tf.contrib.nn.alpha_dropout(tf.ones([500]), 0.7)
        outputs += [tf.reduce_min(dropped), tf.reduce_max(dropped)]
        print([output.shape.as_list() for output in outputs])
        probe.report(outputs, inputs=[x])
    """)


def test_distributions(same_on_both):
    same_on_both("""
        ds = tf.contrib.distributions
        x, scale = tf.constant(probe.values("x", 2, 3)), tf.constant(probe.values("scale", 3) + 1)
        normals = [
            ds.MultivariateNormalDiag(x, scale),
            ds.MultivariateNormalDiag(scale_diag=-scale),
            ds.MultivariateNormalDiag(x[0], scale_identity_multiplier=[2.0, 3.0]),
            ds.MultivariateNormalDiag(loc=x),
        ]
        choices = [ds.OneHotCategorical(x), ds.OneHotCategorical(probs=tf.nn.softmax(-x), dtype=tf.float32)]
        outputs = [[d.log_prob(x * x), d.mean(), d.stddev(), d.covariance()] for d in normals]
        outputs += [[d.prob(d.mode()), d.entropy(), tf.shape(d.sample(4))] for d in normals + choices]
        outputs += [ds.kl_divergence(*normals[:2]), ds.kl_divergence(*choices), normals[0].scale.diag_part()]
        print([(d.batch_shape.as_list(), d.event_shape.as_list(), d.dtype.name) for d in normals + choices])
        probe.report(outputs, inputs=[x, scale])
    """)


def test_buckets(same_on_both):
    same_on_both("""
        length = tf.train.slice_input_producer([[1, 5, 2, 3, 6, 4, 1]], 1, shuffle=False)[0]
        lengths, batch = tf.contrib.training.bucket_by_sequence_length(
            length, {"ids": tf.range(length), "twice": 2 * length}, 2, [3, 5], dynamic_pad=True,
            keep_input=length < 7,
        )
        print(batch["ids"].shape.as_list(), lengths.shape.as_list())
        with tf.Session() as session:
            session.run(tf.local_variables_initializer())
            coordinator = tf.train.Coordinator()
            threads = tf.train.start_queue_runners(session, coordinator)
            seen = []
            try:
                while True:
                    parts = session.run([lengths, batch["ids"], batch["twice"]])
                    seen.append([part.tolist() for part in parts])
            except tf.errors.OutOfRangeError:
                print(sorted(seen))
            coordinator.request_stop()
            coordinator.join(threads)
    """)


def test_model_analysis(same_on_both):
    same_on_both("""
        analyzer = tf.contrib.tfprof.model_analyzer
        tf.matmul(tf.ones([2, 3]), tf.get_variable("w", [3, 4], initializer=tf.zeros_initializer()))
        quiet = {"output": "none"}
        import os
        printed = open(os.dup(1), "w", 1)
        os.dup2(2, 1)  # TF1's profiler reports its progress on stdout
        for options in analyzer.TRAINABLE_VARS_PARAMS_STAT_OPTIONS, analyzer.FLOAT_OPS_OPTIONS:
            options = dict(options, **quiet)
            found = analyzer.print_model_analysis(tf.get_default_graph(), tfprof_options=options)
            print(found.total_parameters, found.total_float_ops, file=printed)
    """)


def test_names_that_live_on_elsewhere(same_on_both):
    same_on_both("""
        import os
        from tensorflow.contrib.tensorboard.plugins import projector
        from tensorflow.python import debug as tf_debug
        from tensorflow.python.training import training_ops
        slim = tf.contrib.slim
        nest = tf.contrib.framework.nest
        with tf.name_scope("outer"):
            print(tf.contrib.framework.get_name_scope(), nest.is_sequence([]), nest.flatten([1, [2]]))
        w = tf.get_variable("w", [3, 2], initializer=slim.init_ops.zeros_initializer())
        ids = tf.SparseTensor([[0, 0], [0, 1]], tf.constant([1, 2], tf.int64), [2, 2])
        outputs = [
            slim.nn.relu(w),
            tf.contrib.metrics.confusion_matrix([0, 1], [1, 1], 3, tf.float32),
            tf.contrib.layers.safe_embedding_lookup_sparse([w], ids),
        ]
        probe.report(outputs, train=training_ops.apply_gradient_descent(w, 0.1, tf.ones([3, 2])))
        config = projector.ProjectorConfig()
        config.embeddings.add().tensor_name = w.name
        projector.visualize_embeddings(tf.summary.FileWriter("logs"), config)
        print(open("logs/projector_config.pbtxt").read(), tf_debug.LocalCLIDebugWrapperSession.__name__)
    """)
