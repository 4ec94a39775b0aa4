def test_the_batch_size_comes_from_output_shape(same_on_both):
    migration = same_on_both("""
        x, w = tf.placeholder(tf.float32, [None, 2, 2, 1]), tf.get_variable("w", [3, 3, 2, 1])
        size = tf.shape(x)[0]
        outputs = [
            tf.nn.conv2d_transpose(x, w, output_shape=[3, 4, 4, 2], strides=[1, 2, 2, 1]),
            tf.nn.conv2d_transpose(value=x, filter=w, output_shape=[3, size + 1, 4, 2], strides=2, name="y"),
            tf.nn.conv2d_transpose(x, w, tf.stack([size, 4, 4, 2]), [1, 2, 2, 1], "SAME"),
            tf.nn.conv2d_transpose(x, w, [size + 0, 4, 4, 2], [1, 2, 2, 1]),
        ]
        print([output.shape.as_list() for output in outputs], outputs[1].name)
        probe.report(outputs, {x: probe.values("x", 3, 2, 2, 1)})
    """)
    assert migration.text.count("tf1_ops.conv2d_transpose(") == 3
