"""What each entry point can run, what it is bound to run, and under which conditions.

`callgraph` errs towards reaching too much, which is safe for choosing a mode. A verdict must err neither way.
"""
