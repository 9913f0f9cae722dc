"""The HTTP side of chat."""
