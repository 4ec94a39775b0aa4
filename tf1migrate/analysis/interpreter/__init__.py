"""Interpret a program abstractly, from its entry point, into a symbolic graph.

Calls into the project are followed with their arguments, so a helper is seen once per caller.
Branches are merged, and a loop is followed until what it builds has been seen twice.
"""
