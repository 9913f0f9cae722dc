"""The ingest function: keeps the index equal to the bucket."""
