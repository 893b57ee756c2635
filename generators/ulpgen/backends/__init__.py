"""Pure functions from the catalogue to files. No backend imports another."""
