"""What was asked and answered, kept for its owner."""
