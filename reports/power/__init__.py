"""The report of a power analysis."""
