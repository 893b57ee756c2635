"""Runs tests on targets for lit. gen copies this package beside lit.cfg.py, as `ulpdriver`, so it
uses nothing but lit and the standard library."""
