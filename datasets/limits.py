"""The largest input that is accepted. docs/your-data.md states these."""

MAX_ROWS = 10_000_000
MAX_BYTES = 1_000_000_000
MAX_HORIZON = 5_000
MAX_ARMS = 8
MAX_CUES = 30
MAX_CELLS = 20_000  # the draws of every cell are held in memory
MAX_CELL_TRIALS = 500_000
MAX_GROUPS = 12
