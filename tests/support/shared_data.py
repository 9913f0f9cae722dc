"""Public test data, which is kept beside the checkout and not in it."""

import os
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
DATA = Path(os.environ.get("RAG_TEST_DATA") or REPOSITORY.parent / "shared" / "data")

needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="no public test data; set RAG_TEST_DATA to its folder")
