"""Prints the text that would be indexed: python -m rag_ingest.parsing FILE"""

import sys
from pathlib import Path

from rag_ingest.parsing.read import parse
from rag_ingest.parsing.result import UnreadableError


def main(arguments: list[str]) -> int:
    if len(arguments) != 1 or arguments[0] in ("-h", "--help"):
        print("usage: python -m rag_ingest.parsing FILE", file=sys.stderr)
        return 2
    path = Path(arguments[0])
    try:
        parsed = parse(path, path.name)
    except (UnreadableError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    for warning in parsed.warnings:
        print(f"warning: {warning}", file=sys.stderr)
    sys.stdout.buffer.write(parsed.text.rstrip("\n").encode() + b"\n")
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
