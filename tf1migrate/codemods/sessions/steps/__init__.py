"""Write the new functions, each from the statements that one run needs."""
