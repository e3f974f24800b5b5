"""GPT-2's own tokenizer, through the tokenizers library. Its tokens are runs of bytes."""

import codecs
from collections.abc import Iterable, Iterator
from typing import Any

from scratchnn.errors import InputError
from scratchnn.text.tokenizer import Tokenizer

END_OF_TEXT = "<|endoftext|>"
NEEDS_THE_EXTRA = 'a published model needs two more libraries: pip install -e ".[hub]"'

# A token shows each byte as one character: itself if that can be printed, or else one from 256 on.
_PRINTABLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
_BYTES = {chr(byte): byte for byte in _PRINTABLE}
_BYTES |= {chr(256 + k): byte for k, byte in enumerate(sorted({*range(256)} - {*_PRINTABLE}))}


class BytePairs(Tokenizer):
    level = "bytes"
    line_end = chr(256 + 10)
    after_line_end = False

    def __init__(self, rules: str, size: int) -> None:
        """`rules` is the content of a tokenizer.json, and `size` the model's vocabulary."""
        try:
            import tokenizers
        except ImportError as error:
            raise InputError(NEEDS_THE_EXTRA) from error
        if not tokenizers.__version__.startswith("0."):
            raise InputError(
                f'tokenizers {tokenizers.__version__} is too new: pip install "tokenizers<1"'
            )
        try:
            self.rules, self._splitter = rules, tokenizers.Tokenizer.from_str(rules)
        except Exception as error:  # it raises no narrower kind
            raise InputError(f"its tokenizer cannot be read: {error}") from error
        self._splitter.no_truncation()
        self._splitter.no_padding()
        if (
            self._splitter.get_vocab_size() > size
            or self._splitter.token_to_id(self.line_end) is None
        ):
            raise InputError("its tokenizer is not by bytes, or has more tokens than the model")
        super().__init__([self._splitter.id_to_token(k) or f"<unused {k}>" for k in range(size)])

    def settings(self) -> dict[str, Any]:
        return {"rules": self.rules, "size": len(self)}

    def split(self, text: str) -> list[str]:
        text = text.encode(errors="replace").decode()
        return [self.tokens[k] for k in self._splitter.encode(text, add_special_tokens=False).ids]

    def spell(self, tokens: Iterable[str]) -> Iterator[str]:
        """A character may be spread over several tokens. It is written with the last of them."""
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        for token in tokens:
            token = 2 * self.line_end if token == END_OF_TEXT else token
            yield decoder.decode(
                b"".join(bytes([_BYTES[c]]) if c in _BYTES else c.encode() for c in token)
            )

    def shown(self, token: str) -> str:
        return token if token == END_OF_TEXT else "".join(self.spell([token])) or "\ufffd"

    def in_its_characters(self, text: str) -> str:
        return text

    def extended(self, text: str, max_vocab: int | None = None) -> "BytePairs":
        """Any text is made of bytes, so no token is ever new."""
        return self
