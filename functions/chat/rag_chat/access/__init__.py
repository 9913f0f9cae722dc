"""Who is calling, what they may touch, and how often."""
