import subprocess
import sys

SCRIPT = """
import sys
from rag_chat.lazy_imports import defer_package

for name in ("openai.types.responses", "openai.no.such", "no_such_library.part"):
    defer_package(name)
import openai
import rag_chat.api.app

openai.AsyncOpenAI(api_key="key")
before = sum(name.startswith("openai.types.responses.") for name in sys.modules)
from openai.types.responses import Response

print(before, sum(name.startswith("openai.types.responses.") for name in sys.modules), Response.__name__)
"""


def test_the_sdks_unused_types_load_only_when_asked_for():
    before, after, name = subprocess.check_output([sys.executable, "-c", SCRIPT], text=True).split()
    assert (int(before) < int(after) / 4, name) == (True, "Response")
