"""The code that runs beside the user's, in TensorFlow 1.15 or 2.

It must work on Python 3.7 with only TensorFlow and NumPy, so it imports nothing else of tf1migrate.
"""
