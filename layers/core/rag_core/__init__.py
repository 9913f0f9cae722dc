"""What both functions need: settings, the catalog, the index and embeddings."""
