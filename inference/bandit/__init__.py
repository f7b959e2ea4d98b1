"""Fitting, comparing and benchmarking bandit heuristics."""
