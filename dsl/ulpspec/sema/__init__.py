"""Semantic analysis: resolves names, checks types and verifies explicit results."""
