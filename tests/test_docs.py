"""The manual stays true to the code."""

import re

import pytest
import typer

from rag_cli.main import app
from rag_core.settings import Settings
from tests.support.shared_data import REPOSITORY

PAGES = [*REPOSITORY.glob("*.md"), *(REPOSITORY / "docs").glob("*.md")]


def settings_table():
    defaults = Settings()
    for name, field in zip(Settings.names(), Settings.model_fields.values(), strict=True):
        value = defaults.shown(name)
        shown = "built in" if name.endswith("-prompt") else f"`{value}`" if value else "none"
        yield f"| `{name}` | {shown} | {field.description} |"


def test_every_setting_is_listed_with_its_default():
    listed = [line for line in (REPOSITORY / "docs/settings.md").read_text().splitlines() if line.startswith("| `")]
    assert listed == list(settings_table())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_commands_exist(page):
    text = page.read_text()
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", re.sub(r"`.*?`", "", text)):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
    for words in re.findall(r"(?:^|`|\(|bin/)agentic-rag ([a-z][^`#|)\n]*)", text, re.MULTILINE):
        command = typer.main.get_command(app)
        for word in words.split()[:2]:
            command = command.commands[word] if hasattr(command, "commands") else command
        options = {name for parameter in command.params for name in parameter.opts + parameter.secondary_opts}
        assert set(re.findall(r"(?<= )--[a-z-]+", words)) <= options | {"--help"}, words
