"""Matches observed wrong values and wrong flags against known bugs."""
