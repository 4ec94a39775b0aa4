"""Queue runners and input functions become `tf.data`."""
