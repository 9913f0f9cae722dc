"""A data folder of each stored format opens whole. It holds the same items, objects and index as a stack on AWS."""

import json
import tarfile

import pytest

from tests.stored.make_sample import FILES, SAMPLES, listed, observe, upload
from tests.support.chat_server import ChatClient
from tests.support.dev_process import DevProcess
from tests.support.stack import wait_until


def without_additions(now, then):
    """A later release may add fields to a reply."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {name: without_additions(value, then[name]) for name, value in now.items() if name in then}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(without_additions, now, then))
    return now


@pytest.mark.parametrize("name", ["format-1"])
def test_a_stored_folder_opens_whole(name, model, tmp_path):
    expected = json.loads((SAMPLES / f"{name}.json").read_bytes())
    with tarfile.open(SAMPLES / f"{name}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    with (
        DevProcess(tmp_path, model_url=model.url, arguments=["--auth"]) as dev,
        ChatClient(dev.url, expected["key"]) as client,
    ):
        assert without_additions(observe(client), expected["seen"]) == expected["seen"]

        conversation = expected["seen"]["/api/conversations"]["conversations"][0]["id"]
        assert client.ask("病假呢？", conversation_id=conversation)[-1]["type"] == "done"
        assert "年假有几天？" in [message["content"] for message in model.chat_requests[0]["messages"]]

        before = listed(client)
        model.embedding_requests.clear()
        upload(dev, "手册/年假.md", FILES["手册/年假.md"] + b"\n\n## New\n\nAn added part.")
        wait_until(lambda: listed(client)[-1]["version"] != before[-1]["version"])
        assert ["An added part." in text for text in model.embedded_texts] == [True], "the stored vectors are reused"
