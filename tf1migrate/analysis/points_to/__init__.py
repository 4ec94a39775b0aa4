"""What each expression of some programs may hold, in all their code, whether it runs or not.

The interpreter follows one run exactly, and gives up where it cannot. This is coarser and never gives up: a
function has one set of values for all its calls, and a class one for all its instances.
"""
