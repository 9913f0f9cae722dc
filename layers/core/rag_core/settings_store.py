"""Settings in SSM: one parameter each, cached briefly, with the last good value kept through any fault."""

import json
import threading
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from botocore.exceptions import BotoCoreError, ClientError

from rag_core.environment import Environment
from rag_core.errors import InvalidInputError
from rag_core.observability import logger
from rag_core.settings import Settings, require_known

if TYPE_CHECKING:
    from types_boto3_ssm import SSMClient

MAX_VALUE_BYTES = 4_096


class SettingsStore:
    def __init__(self, ssm: "SSMClient", environment: Environment) -> None:
        self._ssm = ssm
        self._path = f"{environment.parameter_root}/config/"
        self._ttl = environment.settings_ttl_seconds
        models = {
            "chat-model": environment.chat_model,
            "embedding-model": environment.embedding_model,
            "rerank-model": environment.rerank_model,
        }
        self._defaults: dict[str, Any] = json.loads(environment.default_settings)
        self._defaults |= {name: value for name, value in models.items() if value}
        self._settings = Settings.from_values(self._defaults)
        self._seen: dict[str, str] = {}
        self._good: dict[str, str] = {}
        self._fresh_until = 0.0
        self._lock = threading.Lock()

    def current(self) -> Settings:
        with self._lock:
            if time.monotonic() >= self._fresh_until:
                self._refresh()
                self._fresh_until = time.monotonic() + self._ttl
            return self._settings

    def fresh(self) -> Settings:
        """Raises if SSM cannot be read: for choices that must not be made from a fallback."""
        with self._lock:
            self._apply(self.overrides())
            return self._settings

    def overrides(self) -> dict[str, str]:
        """What SSM holds right now, valid or not."""
        pages = self._ssm.get_paginator("get_parameters_by_path").paginate(Path=self._path.rstrip("/"))
        return {item["Name"].removeprefix(self._path): item["Value"] for page in pages for item in page["Parameters"]}

    def set(self, name: str, value: str) -> None:
        Settings.from_values({name: value})
        if not value:
            raise InvalidInputError(f"{name}: SSM cannot hold an empty value; unset the setting instead.")
        if (size := len(value.encode())) > MAX_VALUE_BYTES:
            raise InvalidInputError(f"{name}: the value is {size:,} bytes; SSM holds at most {MAX_VALUE_BYTES:,}.")
        if "}}" in value.partition("{{")[2]:
            raise InvalidInputError(f"{name}: SSM refuses values that contain {{{{...}}}}.")
        self._ssm.put_parameter(Name=self._path + name, Value=value, Type="String", Overwrite=True)
        self._fresh_until = 0

    def unset(self, name: str) -> None:
        try:
            self._ssm.delete_parameter(Name=self._path + name)
        except self._ssm.exceptions.ParameterNotFound:
            require_known(name)
        self._fresh_until = 0

    def _refresh(self) -> None:
        try:
            self._apply(self.overrides())
        except (BotoCoreError, ClientError) as error:
            logger.warning("Cannot read settings; keeping the last good ones", cause=type(error).__name__)

    def _apply(self, stored: dict[str, str]) -> None:
        if stored == self._seen:
            return
        good = {}
        for name, value in stored.items():
            try:
                Settings.from_values({name: value})
                good[name] = value
            except InvalidInputError as error:
                logger.warning("Ignoring a bad setting", setting=name, cause=error.message)
                with suppress(KeyError):
                    good[name] = self._good[name]
        self._seen, self._good = stored, good
        self._settings = Settings.from_values(self._defaults | good)
