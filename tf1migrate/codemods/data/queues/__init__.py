"""Queue runners become tf.data pipelines, which a graph reads through an iterator."""
