"""One question's run: ask the model, run the tools it chose, go round again; and at any limit, answer."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from rag_chat.agent import prompting, tools
from rag_chat.agent.events import Content, Event, Reset, StopReason, Usage
from rag_chat.agent.evidence import quote
from rag_chat.agent.markup import TextEvent, TextSorter
from rag_chat.agent.model import ChatModel, ContextOverflowError, ModelError
from rag_chat.agent.prompting import tokens_of
from rag_chat.agent.question import Question
from rag_chat.agent.reply import Message, Reply
from rag_chat.agent.research import Research
from rag_chat.search.facets import Facet
from rag_chat.search.retriever import Retriever
from rag_core.errors import InvalidInputError, UnavailableError
from rag_core.settings import Settings

# For saving the turn before the host ends the process.
_SAVING_SECONDS = 3
# Of a run's time, what searching must leave for the answer.
_ANSWER_SHARE = 1 / 3
# Tokens kept free for what surrounds the passages.
_FRAMING_TOKENS = 120
_PASSAGE_TOKENS = 700


class Run:
    def __init__(self, retriever: Retriever, question: Question, settings: Settings, emit: Callable[[Event], None]):
        self.usage = Usage()
        # The content since the last reset.
        self.answer = ""
        self.research = Research(retriever, question, settings, self.usage, emit)
        self._question = question
        self._settings = settings
        self._emit = emit
        self._began = time.monotonic()
        seconds = settings.run_timeout_seconds
        if question.seconds_left is not None:
            seconds = min(seconds, max(question.seconds_left - _SAVING_SECONDS, question.seconds_left * 0.7))
        self.ends_at = asyncio.get_running_loop().time() + seconds
        self._searching_ends_at = self.ends_at - seconds * _ANSWER_SHARE
        self._searching: asyncio.Timeout | None = None
        self._second_tries = 1

    @property
    def elapsed_ms(self) -> int:
        return round((time.monotonic() - self._began) * 1_000)

    async def execute(self, model: ChatModel, facets: Awaitable[Sequence[Facet]]) -> StopReason:
        if (room := self._room_to_answer()) < 0:
            raise InvalidInputError("The question does not fit in the model's context.", code="context_too_long")
        if self._question.mode == "standard":
            await self.research.search_as_asked(room, is_last=True)
            return await self._conclude(model, "complete")
        reason: StopReason
        try:
            async with asyncio.timeout_at(self._searching_ends_at) as self._searching:
                answered, reason = await self._investigate(model, facets)
            if answered:
                return reason
        except TimeoutError:
            reason = "deadline"
        except ContextOverflowError:
            reason = "length"
        finally:
            self._searching = None
        if reason == "deadline" and not self.research.evidence.passages:
            raise UnavailableError("Time ran out before anything was found.", code="deadline")
        # A model that cannot call tools still gets the documents to answer from.
        if not self.usage.searches:
            await self.research.search_as_asked(room, is_last=True)
        return await self._conclude(model, reason)

    async def _investigate(self, model: ChatModel, facets: Awaitable[Sequence[Facet]]) -> tuple[bool, StopReason]:
        """Whether the model gave its answer, and why the loop ended."""
        question, settings, research = self._question, self._settings, self.research
        messages = prompting.conversation(settings.agent_prompt, question, settings, question.text)
        if question.mode == "auto":
            room = self._room_to_answer() if research.calls_left == 1 else self._room(messages, self._tools())
            await research.search_as_asked(room, is_last=False)
            messages[-1]["content"] = prompting.after_a_search(question, research.own_query, research.evidence.passages)
        research.facets = await facets
        definitions = self._tools()
        call_ids: set[str] = set()
        while research.calls_left:
            if research.out_of_room or tokens_of([messages, definitions]) > settings.context_tokens:
                return False, "length"
            reply = await self._ask(model, messages, definitions)
            if reply.calls:
                self._reset()
                self._limit_searching(self._searching_ends_at)
                messages.append(reply.as_message(call_ids))
                results = await research.answer(reply.calls, self._room_for_step(messages, definitions, reply))
                for call, result in zip(reply.calls, results, strict=True):
                    messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
            elif _is_answer(reply):
                return True, "length" if reply.finish_reason == "length" else "complete"
            elif reply.printed_a_call or reply.text:
                return False, "complete"
            else:
                self._spend_second_try(reply)
                if self.usage.searches:
                    return False, "complete"
        return False, "max_tool_calls"

    async def _conclude(self, model: ChatModel, reason: StopReason) -> StopReason:
        settings, plain = self._settings, self._settings.plain_passages
        while True:
            self._reset()
            messages = prompting.answer_prompt(self._question, settings, self.research.evidence.passages, plain=plain)
            try:
                reply = await self._ask(model, messages, [])
            except ContextOverflowError:
                if settings is not self._settings:
                    raise
                settings = settings.model_copy(update={"context_tokens": tokens_of(messages) // 2})
                continue
            if _is_answer(reply) and not reply.calls:
                return "length" if reply.finish_reason == "length" else reason
            self._reset()
            if plain or not reply.printed_a_call:
                self._spend_second_try(reply)
            plain = plain or reply.printed_a_call

    async def _ask(self, model: ChatModel, messages: list[Message], definitions: list[dict[str, Any]]) -> Reply:
        quoted = [self._question.text, *(passage.text for passage in self.research.evidence.passages)]
        reply = Reply(TextSorter("\n".join(quoted)))
        self.usage.model_calls += 1
        began = time.monotonic()
        try:
            await model.stream(self._settings, messages, definitions, reply, self._say)
        finally:
            # What was held back, but is no markup, belongs to what was said.
            for event in reply.close():
                self._say(event)
            self.usage.model_ms += round((time.monotonic() - began) * 1_000)
            self._count_tokens(reply, [messages, definitions])
        if reply.finish_reason == "content_filter":
            raise ModelError("The provider's content filter stopped the reply.", code="model_refused")
        return reply

    def _say(self, event: TextEvent) -> None:
        if isinstance(event, Reset):
            self._reset()
            return
        if isinstance(event, Content):
            if not self.answer:
                # This may be the answer, which has the rest of the run's time.
                self._limit_searching(None)
                self.usage.first_token_ms = self.elapsed_ms
            self.answer += event.text
        self._emit(event)

    def _reset(self) -> None:
        if self.answer:
            self.answer, self.usage.first_token_ms = "", None
            self._emit(Reset())

    def _limit_searching(self, until: float | None) -> None:
        if self._searching and not self._searching.expired():
            self._searching.reschedule(until)

    def _spend_second_try(self, reply: Reply) -> None:
        if not self._second_tries:
            hint = " It used up max-output-tokens first." if reply.finish_reason == "length" else ""
            raise ModelError(f"The model gave no answer, twice.{hint}", code="model_no_answer")
        self._second_tries -= 1

    def _count_tokens(self, reply: Reply, request: object) -> None:
        sent, written = reply.usage.get("prompt_tokens"), reply.usage.get("completion_tokens")
        if not (isinstance(sent, int) and isinstance(written, int)):
            sent, written = tokens_of(request) if reply.size else 0, -(-reply.size // 3)
            self.usage.tokens_estimated |= reply.size > 0
        self.usage.input_tokens += sent
        self.usage.output_tokens += written

    def _tools(self) -> list[dict[str, Any]]:
        return tools.definitions(self._question, self._settings, self.research.facets)

    def _room(self, messages: list[Message], definitions: list[dict[str, Any]]) -> int:
        """Tokens for more passages."""
        return self._settings.context_tokens - tokens_of([messages, definitions]) - _FRAMING_TOKENS

    def _room_for_step(self, messages: list[Message], definitions: list[dict[str, Any]], reply: Reply) -> int:
        calls = min(len(reply.calls), self.research.calls_left)
        room = self._room(messages, definitions) - _FRAMING_TOKENS * (calls - 1)
        # When the transcript is full, as with long reasoning, the fresh prompt that follows may still have room.
        return room if room >= _PASSAGE_TOKENS else self._room_to_answer()

    def _room_to_answer(self) -> int:
        passages = self.research.evidence.passages
        return self._room(prompting.answer_prompt(self._question, self._settings, []), []) - tokens_of(quote(passages))


def _is_answer(reply: Reply) -> bool:
    return bool(reply.text) and not reply.printed_a_call
