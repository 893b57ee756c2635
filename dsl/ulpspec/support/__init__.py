"""Source locations, diagnostics, input limits and the disk cache."""
