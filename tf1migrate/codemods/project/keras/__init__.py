"""Keep what Keras did in the years of TF1: standalone, or as `tf.keras`."""
