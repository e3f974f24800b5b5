"""A chat model reads a conversation as one text. Its template says how that text is written:

    <|im_start|>user\\nHello!<|im_end|>\\n<|im_start|>assistant\\n

The marks are special tokens. Only the template may write them: if a message could, it could pretend
to come from someone else.
"""

import re
from collections.abc import Sequence
from typing import Any, NoReturn

from scratchnn.errors import InputError
from scratchnn.layers.indices import PADDING
from scratchnn.text.byte_pairs import BytePairs, from_the_hub_extra
from scratchnn.text.tokenizer import Tokenizer

type Message = dict[str, str]  # its "role" is system, user or assistant, and "content" is its text

BREAK = "\udfff"  # no valid text holds this character, so we can use it to break up a mark


def _refuse(reason: str) -> NoReturn:
    raise InputError(f"the model's chat template refuses this conversation: {reason}")


class ChatTemplate:
    def __init__(self, tokenizer: Tokenizer) -> None:
        if not (isinstance(tokenizer, BytePairs) and isinstance(tokenizer.chat_template, str)):
            raise InputError("this is not a chat model, because it has no chat template")
        self.tokenizer = tokenizer
        marks = sorted(tokenizer.special_tokens, key=len, reverse=True)
        self.mark = re.compile(f"({'|'.join(map(re.escape, marks)) or BREAK * 2})")

        # A template is a small program that came with the model, so it runs in a sandbox.
        self.errors = from_the_hub_extra("jinja2").TemplateError, TypeError
        sandbox = from_the_hub_extra("jinja2.sandbox").ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        try:
            self.template = sandbox.from_string(tokenizer.chat_template)
        except self.errors as error:
            raise InputError(f"the model's chat template cannot be read: {error}") from error

    def encode(self, messages: Sequence[Message], *, to_be_answered: bool = False) -> list[int]:
        """The conversation's ids. `to_be_answered` adds the start of the assistant's turn."""
        harmless = [
            {**message, "content": self.mark.sub(lambda x: BREAK.join(x[0]), message["content"])}
            for message in messages
        ]
        ids = []
        for k, piece in enumerate(self.mark.split(self._render(harmless, to_be_answered))):
            if k % 2:  # the pieces are a text, a mark, a text, a mark, and so on
                ids.append(self.tokenizer.ids[piece])
            else:
                ids += self.tokenizer.encode_plain_text(piece.replace(BREAK, ""))
        return ids

    def example(self, messages: Sequence[Message]) -> tuple[list[int], list[int]]:
        """Return the inputs and the targets for training. Only the assistant's tokens are targets.

        The other targets are padding, so they do not count in the loss.
        """
        ids = self.encode(messages)
        targets, stop = [PADDING] * len(ids), 0
        for k, message in enumerate(messages):
            if message["role"] == "assistant":
                start = shared_length(ids, self.encode(messages[:k], to_be_answered=True))
                for t in range(start, shared_length(ids, self.encode(messages[: k + 1]))):
                    targets[t], stop = ids[t], t + 1
                    if ids[t] in self.tokenizer.end_ids:  # the model has to learn to stop, too
                        break
        return ids[: stop - 1], targets[1:stop]

    def _render(self, messages: Sequence[Message], add_generation_prompt: bool) -> str:
        names: dict[str, Any] = {"messages": messages, "raise_exception": _refuse}
        names |= {"bos_token": self.tokenizer.bos_token, "eos_token": self.tokenizer.eos_token}
        try:
            return self.template.render(names, add_generation_prompt=add_generation_prompt)
        except self.errors as error:
            _refuse(str(error))


def shared_length(a: Sequence[int], b: Sequence[int]) -> int:
    """The number of ids at the start that are the same in both."""
    pairs = enumerate(zip(a, b, strict=False))
    return next((k for k, (x, y) in pairs if x != y), min(len(a), len(b)))
