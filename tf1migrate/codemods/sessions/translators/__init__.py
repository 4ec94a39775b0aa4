"""The TF2 form of each kind of node. A module registers its own with `@translates`."""
