"""A published model's tokenizer, through the tokenizers library. Its tokens are runs of bytes."""

import codecs
import importlib
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from scratchnn.errors import InputError
from scratchnn.text.tokenizer import Tokenizer

END_OF_TEXT = "<|endoftext|>"

# GPT-2 first cuts a text into these pieces, and no token crosses from one piece to the next.
GPT2_WORDS = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"

# A token shows each byte as one character: itself if that can be printed, or else one from 256 on.
_PRINTABLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
_BYTES = {chr(byte): byte for byte in _PRINTABLE}
_BYTES |= {chr(256 + k): byte for k, byte in enumerate(sorted({*range(256)} - {*_PRINTABLE}))}


def _bytes_of(token: str) -> bytes:
    return b"".join(bytes([_BYTES[c]]) if c in _BYTES else c.encode() for c in token)


def from_the_hub_extra(library: str) -> Any:
    """Import one of the libraries that only published models need."""
    try:
        return importlib.import_module(library)
    except ImportError as error:
        raise InputError(
            'a published model needs more libraries: in your clone, run pip install -e ".[hub]"'
        ) from error


def rules_from(vocab: Path, merges: Path) -> str:
    """Build the content of a tokenizer.json from GPT-2's two older files."""
    tokenizers = from_the_hub_extra("tokenizers")
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE(vocab, merges, byte_level=True))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Split(tokenizers.Regex(GPT2_WORDS))
    tokenizer.add_special_tokens([END_OF_TEXT])
    return tokenizer.to_str()


class BytePairs(Tokenizer):
    level = "bytes"
    line_end = chr(256 + 10)
    after_line_end = False

    def __init__(
        self,
        rules: str,
        size: int,
        chat_template: str | None = None,
        bos_token: str = END_OF_TEXT,
        eos_token: str = END_OF_TEXT,
    ) -> None:
        """`rules` is the content of a tokenizer.json, and `size` the model's vocabulary."""
        tokenizers = from_the_hub_extra("tokenizers")
        self.chat_template, self.bos_token, self.eos_token = chat_template, bos_token, eos_token
        try:
            editable = tokenizers.Tokenizer.from_str(rules)
            editable.truncation = editable.padding = None
            self.rules, self._splitter = rules, editable.compile()
        except ValueError as error:
            raise InputError(f"its tokenizer cannot be read: {error}") from error
        if (
            self._splitter.get_vocab_size() > size
            or self._splitter.token_to_id(self.line_end) is None
        ):
            raise InputError("its tokenizer is not by bytes, or has more tokens than the model")
        super().__init__([self._splitter.id_to_token(k) or f"<unused {k}>" for k in range(size)])
        self.end_ids = frozenset(self.ids[x] for x in (END_OF_TEXT, eos_token) if x in self.ids)
        self.special_tokens = [x.content for x in self._splitter.added_tokens.values()]
        self._lacking = {byte for shown, byte in _BYTES.items() if shown not in self.ids}

    def settings(self) -> dict[str, Any]:
        chat = {name: getattr(self, name) for name in ("chat_template", "bos_token", "eos_token")}
        return {"rules": self.rules, "size": len(self), **chat}

    def split(self, text: str) -> list[str]:
        return [self.tokens[k] for k in self._encode(text, encode_special_tokens=False)]

    def encode_plain_text(self, text: str) -> list[int]:
        """The ids of a text in which even the spelling of a special token is ordinary text."""
        return self._encode(text, encode_special_tokens=True)

    def _encode(self, text: str, **options: bool) -> list[int]:
        text = text.encode(errors="replace").decode()
        text = text.translate(dict.fromkeys(map(ord, self._unwritable(text))))
        return list(self._splitter.encode(text, add_special_tokens=False, **options).ids)

    def _unwritable(self, text: str) -> set[str]:
        """Some vocabularies have no token for a few rare bytes. Those characters are left out."""
        return {c for c in set(text) if not self._lacking.isdisjoint(c.encode(errors="replace"))}

    def _look_up(self, text: str, unknown: Counter[str]) -> np.ndarray:
        unknown.update({c: text.count(c) for c in self._unwritable(text)})
        return super()._look_up(text, unknown)

    def spell(self, tokens: Iterable[str]) -> Iterator[str]:
        """A character may be spread over several tokens. It is written with the last of them."""
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        for token in tokens:
            yield decoder.decode(
                b"\n\n" if self.ids.get(token) in self.end_ids else _bytes_of(token)
            )

    def shown(self, tokens: Iterable[str]) -> list[str]:
        """Bytes that make up no whole character are shown by their numbers, such as \\xe6."""
        decoder, tokens = codecs.getincrementaldecoder("utf-8")("backslashreplace"), list(tokens)
        return [
            decoder.decode(_bytes_of(token), final=k == len(tokens) - 1)
            for k, token in enumerate(tokens)
        ]

    def word_starts(self) -> np.ndarray:
        return np.array([_BYTES.get(token[0]) == ord(" ") for token in self.tokens])

    def in_its_characters(self, text: str) -> str:
        return text

    def extended(self, text: str, max_vocab: int | None = None) -> BytePairs:
        """Any text is made of bytes, so no token is ever new."""
        return self
