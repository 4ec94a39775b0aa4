def test_the_gradients_and_metrics_of_tfe(same_on_both, tmp_path):
    same_on_both("""
        tfe = tf.contrib.eager
        tf.enable_eager_execution()
        w, b, fixed = tfe.Variable(0.5), tfe.Variable(2.0), tfe.Variable(3.0, trainable=False)

        def loss(x, y):
            return (b + x * w * fixed - y) ** 2

        value, pairs = tfe.implicit_value_and_gradients(loss)(1.0, y=2.0)
        print(float(value), [(float(gradient), float(v.numpy())) for gradient, v in pairs])
        print(len(tfe.implicit_gradients(loss)(1.0, 2.0)))
        x = tf.constant(3.0)
        print([float(gradient) for gradient in tfe.gradients_function(loss)(x, x, dy=2.0)])
        slope = tfe.gradients_function(loss, ["y"])
        value, [bend] = tfe.value_and_gradients_function(lambda y: slope(1.0, y)[0], [0])(x)
        print(float(value), float(bend))

        mean, accuracy = tfe.metrics.Mean("loss"), tfe.metrics.Accuracy()
        print(int(mean([1, 2])), mean([3.0, 5.0], [1, 2])[0].numpy().tolist(), mean.result().numpy().dtype)
        accuracy([1, 2, 3], [1, 0, 3])
        print(float(mean.result()), float(accuracy.result()), hasattr(tf.contrib, "linalg"))
        mean.init_variables()
        mean(4.0)
        print(float(mean.result()), hasattr(tf.contrib, "eager"))
    """)
    assert "tensorflow.python" not in (tmp_path / "migrated/main.py").read_text()
