"""Lift a graph-mode program to eager TensorFlow 2. docs/architecture.md walks through the steps."""
