"""Migrate many repositories, each in a clone of its own."""
