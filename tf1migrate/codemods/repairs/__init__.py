"""Repairs of input pipelines that fail on TF1 and TF2 alike: padding, shapes and dtypes."""
