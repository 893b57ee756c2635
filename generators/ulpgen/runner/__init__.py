"""Runs a generated suite through lit, and turns its failures into findings."""
