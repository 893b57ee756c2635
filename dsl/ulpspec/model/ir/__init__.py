"""Analyses of the function IR that `ulpspec.model.bodies` defines."""
