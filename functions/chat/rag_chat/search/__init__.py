"""Hybrid retrieval over what the catalog says is live."""
