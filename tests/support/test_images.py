def test_projective_transforms(same_on_both):
    same_on_both("""
        image = tf.contrib.image
        batch = tf.constant(probe.values("images", 2, 5, 6, 2))
        skew = [1.1, 0.2, -0.7, 0.1, 0.9, 0.3, 0.01, 0.02]
        outputs = []
        for images in batch, batch[0], batch[0, :, :, 0], tf.cast(batch * 200 + 100, tf.uint8):
            for how in "NEAREST", "bilinear":
                outputs += [
                    image.rotate(images, 0.4, how),
                    image.translate(images, [1.3, -2], interpolation=how),
                    image.transform(images, skew, how, output_shape=[3, 7]),
                ]
        turns = image.angles_to_projective_transforms([0.3, -2.0], 5, 6)
        both = image.compose_transforms(turns, image.translations_to_projective_transforms([[1, 2], [0, 1]]))
        outputs += [image.rotate(batch, [np.pi / 2, 1]), both, image.transform(batch, both)]
        print([output.shape.as_list() for output in outputs])
        probe.report(outputs, inputs=[batch])
    """)


def test_warps(same_on_both):
    same_on_both("""
        images = tf.constant(probe.values("images", 2, 5, 6, 2), tf.float64)
        flow = tf.constant(probe.values("flow", 2, 5, 6, 2) * 5, tf.float64)
        points = tf.constant(probe.values("points", 2, 7, 3, 2) * 9 + 2, tf.float64)
        start = tf.constant(probe.values("start", 2, 4, 2) * 3 + 2, tf.float64)
        end = start + probe.values("moves", 2, 4, 2)
        outputs = [tf.contrib.image.dense_image_warp(images, flow)]
        outputs.append(tf.contrib.resampler.resampler(images, points))
        outputs += tf.contrib.image.sparse_image_warp(images, start, end, 2, 0.1, num_boundary_points=2)
        outputs += tf.contrib.image.sparse_image_warp(images, start, end)
        for order in range(1, 7):
            outputs.append(tf.contrib.image.interpolate_spline(start, end * end, points[:, 0], order, 0.01))
        probe.report(outputs, inputs=[images, flow, points, start])
    """)
