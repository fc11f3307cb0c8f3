"""The largest input that is accepted, in files and in requests alike."""

MAX_SPOKEN_TURNS = 4_000
MAX_FACTS = 40_000
MAX_TEXT_BYTES = 20_000
MAX_DIALOG_BYTES = 4_000_000
MAX_BATCH = 1_024
MAX_CANDIDATES = 10_000
