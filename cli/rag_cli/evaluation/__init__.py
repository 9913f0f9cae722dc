"""Measuring a stack on a team's own questions."""
