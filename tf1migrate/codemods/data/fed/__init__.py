"""Queues that the program fills through placeholders become datasets that it fills with arrays."""
