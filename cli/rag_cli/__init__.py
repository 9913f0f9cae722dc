"""The `agentic-rag` command."""
