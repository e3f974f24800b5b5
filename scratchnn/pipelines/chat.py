"""A conversation with a chat model. The KV cache is kept, so each turn reads only what is new."""

from collections.abc import Iterator
from itertools import batched
from typing import Any, NamedTuple

import numpy as np

from scratchnn.backend import to_cpu
from scratchnn.decoding.sampling import Sampler
from scratchnn.errors import InputError, check_keywords
from scratchnn.notices import notify
from scratchnn.pipelines.writer import MAX_PROMPT, Writer
from scratchnn.text.chat_template import ChatTemplate, Message

USUAL_MODEL = "hf:HuggingFaceTB/SmolLM2-135M-Instruct"
TEMPERATURE, TOP_P = 0.7, 0.9  # at a lower temperature, a small model repeats itself
PIECE = 32  # tokens that are read at once; more would only take more memory


class Progress(NamedTuple):
    """Some ids that the model has read, and its state after them."""

    ids: tuple[int, ...] = ()
    state: Any = None


class Chat:
    """`length` is the most tokens in one answer. `options` are those of `Sampler`."""

    def __init__(
        self, writer: Writer, system: str | None = None, *, length: int = 512, **options: Any
    ) -> None:
        check_keywords("Chat", options, Sampler, Chat)
        if length < 1:
            raise InputError(f"the length of an answer is at least 1 token, not {length}")
        self.writer, self.template = writer, ChatTemplate(writer.tokenizer)
        self.length = min(length, writer.model.context // 2)
        options = {"temperature": TEMPERATURE, "top_p": TOP_P} | options
        self.sampler = Sampler(len(writer.tokenizer), **options)
        self.system: list[Message] = [{"role": "system", "content": system}] if system else []
        self.messages: list[Message] = []  # the user's and the assistant's, in turn
        self._before_answer = self._latest = Progress()

    def __call__(self, text: str) -> str:
        """Say something, and return the answer."""
        return "".join(self.stream(text))

    def stream(self, text: str) -> Iterator[str]:
        """Yield the answer piece by piece. If you stop early, the answer so far is remembered."""
        if len(text) > MAX_PROMPT:
            raise InputError(f"the message is over the limit of {MAX_PROMPT:,} characters")
        question, answer = {"role": "user", "content": text}, {"role": "assistant", "content": ""}
        prompt, tokenizer = self._prompt_that_fits(question), self.writer.tokenizer
        for piece in tokenizer.spell(tokenizer.tokens[i] for i in self._answer_ids(prompt)):
            if piece and not answer["content"]:
                self.messages += [question, answer]
            answer["content"] += piece
            yield piece

    def _prompt_that_fits(self, question: Message) -> tuple[int, ...]:
        """When the context is full, we forget the older half of the turns."""
        kept, room = self.messages, self.writer.model.context - self.length
        while (
            len(ids := self.template.encode([*self.system, *kept, question], to_be_answered=True))
            > room
        ):
            if not kept:
                raise InputError(
                    f"the message has {len(ids):,} tokens, and there is room for {room:,}"
                )
            kept = kept[len(kept) - len(kept) // 4 * 2 :]
        if forgotten := (len(self.messages) - len(kept)) // 2:
            notify(f"the context is full, so the model forgets its {forgotten} oldest turn(s)")
        self.messages = kept
        return tuple(ids)

    def _answer_ids(self, prompt: tuple[int, ...]) -> Iterator[int]:
        # The template may cut the last answer into other tokens than the model chose. We then go
        # back to the state from before that answer.
        for progress in (self._latest, self._before_answer, Progress()):
            if prompt[:-1][: len(progress.ids)] == progress.ids:
                self._latest = progress
                break
        read = self.writer.model.new_reader()

        def scores_after(ids: tuple[int, ...]) -> np.ndarray:
            scores, state = read(self._latest.state, np.array([ids]))
            self._latest = Progress(self._latest.ids + ids, state)
            return to_cpu(scores[:, -1])

        for piece in batched(prompt[len(self._latest.ids) : -1], PIECE, strict=False):
            scores_after(piece)
        self._before_answer, token_id = self._latest, prompt[-1]
        for _ in range(self.length):
            token_id = self.sampler.draw(scores_after((token_id,))).item()
            if token_id in self.writer.tokenizer.end_ids:
                return
            yield token_id
