"""Models that run on this machine when no provider is set."""
