import pytest

from tests.ingest.harness import Harness


@pytest.fixture
def harness(stack):
    return Harness(stack)
