"""The largest input that is accepted. docs/your-data.md states these."""

MAX_ROWS = 10_000_000
MAX_BYTES = 1_000_000_000
MAX_HORIZON = 1_000
MAX_ARMS = 8
MAX_CUES = 30
