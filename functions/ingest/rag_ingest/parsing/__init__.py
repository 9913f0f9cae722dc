"""Turns files into text. Free of imports, so that a parser process loads only what its file needs."""
