"""The oracle, which computes the allowed results of an operation.

The only package of ulpspec that imports mpmath.
"""
