"""Parses spec text into syntax trees. No other package depends on textX."""
