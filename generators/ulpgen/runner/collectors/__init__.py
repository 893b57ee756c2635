"""Converts the output of failed folding tests and C programs to findings."""
