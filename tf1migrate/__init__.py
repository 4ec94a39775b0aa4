"""Move TensorFlow 1 code to native TensorFlow 2."""
