"""Sizes past which input is refused. docs/input.md lists them for users."""

MAX_LINE_BYTES = 16 << 20
MAX_COLUMNS = 50_000
MAX_TITLE_LINES = 200
MAX_GROUPS = 20_000
MAX_SCAN_COLUMNS = 12
MAX_CLASSES = 1_000
MAX_BINS = 10_000
MAX_RESAMPLES = 100_000
MAX_FOLDS = 1_000
MAX_REPEATS = 100
MAX_MAP_BYTES = 4 << 20
# Counts stay exact in float64 up to 2**53.
MAX_TOTAL_COUNT = 10**15
IDS_CHECKED = 100_000
