"""Bounds on one file. Past any of them the file is refused, never cut short."""

MIB = 1024 * 1024

MAX_FILE_BYTES = 128 * MIB
MAX_PAGES = 5_000
MAX_TEXT_CHARACTERS = 140_000_000

# Office files and EPUB books are ZIP archives.
MAX_UNPACKED_BYTES = 512 * MIB
MAX_ARCHIVE_ENTRIES = 50_000
MAX_SHEET_CELLS = 5_000_000

# Levels of HTML elements or JSON values, and of values in front matter.
MAX_NESTING = 200
MAX_METADATA_NESTING = 20
# Files inside files, such as an attachment of an attached message.
MAX_EMBEDDING_DEPTH = 5

MAX_SIDECAR_BYTES = MIB
MAX_FRONT_MATTER_CHARACTERS = 100_000

# What one parser process may hold, and what those of one pool may hold together.
MAX_PARSER_MEMORY_BYTES = 1_536 * MIB
MAX_POOL_MEMORY_BYTES = 2_048 * MIB
