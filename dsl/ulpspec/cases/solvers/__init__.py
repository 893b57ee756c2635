"""Solvers, which compute operand values that produce a target exact result."""
