"""python -m benchmarks.scripted_model PORT FIRST_TOKEN_MS EMBEDDING_MS GAP_MS

A question carries its own script: `tag steps=1,1 deltas=300` is two rounds of one search, then an answer of 300 deltas
that each repeat the tag.
"""

import re
import sys
import threading

from tests.support.model_server import ModelServer, Reply, search

DIMENSIONS = 384


def main(port, first_token_ms, embedding_ms, gap_ms):
    def play(request):
        model.chat_requests.clear()
        model.embedding_requests.clear()
        messages = request["messages"]
        asked = next(message["content"] for message in reversed(messages) if message["role"] == "user")
        tag, steps, deltas = re.findall(r"(\S+) steps=([\d,]*) deltas=(\d+)", asked)[-1]
        rounds = sum("tool_calls" in message for message in messages)
        todo = [int(step) for step in steps.split(",") if step][rounds:]
        if todo and request.get("tools"):
            calls = [search(f"分布式锁 stalon {tag} {rounds} {n}") for n in range(todo[0])]
            return Reply(calls=calls, delay=first_token_ms / 1_000)
        return Reply([f"{tag} "] * (int(deltas) - 1) + ["[1]"], delay=first_token_ms / 1_000, gap=gap_ms / 1_000)

    with ModelServer(port, DIMENSIONS) as model:
        model.play, model.embedding_delay = play, embedding_ms / 1_000
        print("ready", flush=True)
        threading.Event().wait()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
