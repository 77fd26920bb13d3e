"""Sizes past which input is refused. They lie far above real use, and keep a wrong file from exhausting the machine."""

TEXT_CHARACTERS = 5_000_000
NOTE_CHARACTERS = 20_000
LINE_BYTES = 32_000_000
COLUMNS = 20_000
JSON_DEPTH = 100  # Far below Python's own limit, so that whatever is read can be stored and written again.
JSON_VALUE_CHARACTERS = 100_000_000
UNPACKED_BYTES, UNPACKED_RATIO = 500_000_000, 100  # Ordinary text packs to a third, a bomb to a thousandth.
WORKBOOK_MEMORY, WORKBOOK_MEMORY_RATIO = 700_000_000, 8  # Bytes, and more for each byte of the workbook unpacked.
LABELS = 1000
QUESTIONS = 200
ANSWER_REQUEST_BYTES = 1_000_000
PREDICTION_REQUEST_BYTES, PREDICTION_REQUEST_TEXTS = 20_000_000, 10_000
