"""The agent: it knows nothing of HTTP or Lambda, and yields typed events."""
