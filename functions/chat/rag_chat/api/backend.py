"""What the routes share for the life of the app, and what they know of one request."""

import asyncio
from dataclasses import dataclass

from rag_chat.access.authenticator import Authenticator
from rag_chat.access.caller import Caller
from rag_chat.access.rate_limit import Activity, RateLimiter
from rag_chat.agent.loop import Agent
from rag_chat.api.invocation import Invocation
from rag_chat.conversations.store import Conversations
from rag_chat.runs.runner import Runner
from rag_chat.runs.stopping import StopFlags
from rag_chat.search.libraries import Libraries
from rag_chat.search.retriever import Retriever
from rag_core.services import Services
from rag_core.settings import Settings


class Backend:
    """Making one builds no client and calls nothing."""

    def __init__(self, services: Services) -> None:
        self.services = services
        self.authenticator = Authenticator(services)
        self.limiter = RateLimiter(services)
        self.libraries = Libraries(services)
        self.retriever = Retriever(services)
        self.stop_flags = StopFlags(services)
        self.runner = Runner(services, Agent(services, self.retriever), self.stop_flags)

    def settings(self) -> Settings:
        """Blocking."""
        return self.services.settings.current()


@dataclass(frozen=True)
class Call:
    """A request from someone we know."""

    backend: Backend
    caller: Caller
    invocation: Invocation

    @property
    def services(self) -> Services:
        return self.backend.services

    @property
    def conversations(self) -> Conversations:
        return Conversations(self.services.table, self.caller.id)

    def spend(self, activity: Activity) -> None:
        """Blocking. Whatever costs model money calls this first."""
        self.backend.limiter.spend(self.caller, activity)

    async def admit(self, library_ids: list[str] | None) -> tuple[Settings, list[str]]:
        """Count a question against the rate limit, and meanwhile find the libraries that it may search."""
        _, libraries, settings = await asyncio.gather(
            asyncio.to_thread(self.spend, "questions"),
            asyncio.to_thread(self.backend.libraries.resolve, library_ids, self.caller.may_read),
            asyncio.to_thread(self.backend.settings),
        )
        return settings, libraries
