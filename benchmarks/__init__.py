"""Speed, memory and retrieval quality, each beside a baseline measured in the same run."""
