"""Run the original and the migrated code on real TensorFlow, and compare what they yield."""
