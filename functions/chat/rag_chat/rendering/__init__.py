"""Answers as safe HTML. Import it where it is used: markdown-it would slow every cold start."""
