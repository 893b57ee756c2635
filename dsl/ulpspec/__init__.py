"""The ulpgen language: syntax, model, oracle, semantic analysis and test case generation."""
