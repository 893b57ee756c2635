"""Answers questions about the specs: `gen list`, `gen eval` and `gen verify`."""
