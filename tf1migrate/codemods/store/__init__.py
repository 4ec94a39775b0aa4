"""Programs leave graph mode: the model keeps its code, over a store of variables by name."""
