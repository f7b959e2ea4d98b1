"""The report of a recovery study."""
