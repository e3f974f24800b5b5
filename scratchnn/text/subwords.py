"""Subwords, by SentencePiece's byte-pair encoding: common words are whole, rare ones in pieces."""

import base64
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
lazy import sentencepiece

from scratchnn.errors import InputError
from scratchnn.text.files import in_blocks
from scratchnn.text.tokenizer import Characters, Tokenizer

SPACE = "▁"  # how a piece shows the space before it. Every line is given one at its start
USUAL_SIZE = 4000
MAX_SAMPLE = 20_000_000  # characters to learn the pieces from


class Subwords(Tokenizer):
    level = "subword"

    def __init__(self, tokens: Sequence[str], rules: str) -> None:
        """`rules` is SentencePiece's model, in base 64."""
        super().__init__(tokens)
        self.rules = rules
        self._splitter = sentencepiece.SentencePieceProcessor(model_proto=base64.b64decode(rules))

    def __reduce__(self) -> tuple[Any, ...]:
        return Subwords, (self.tokens, self.rules)

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"rules": self.rules}

    @classmethod
    def learn(cls, text: str, max_vocab: int | None) -> Subwords:
        found = [" ", "\n", *Characters().count(text)]
        characters = list(dict.fromkeys(c.replace(" ", SPACE) for c in found))
        max_vocab = max_vocab or max(USUAL_SIZE, 3 * len(characters))  # Japanese has thousands
        if max_vocab < len(characters) + 2:
            raise InputError(
                f"the text has {len(characters):,} different characters, so subwords need a "
                f"--max-vocab of at least {len(characters) + 2:,}"
            )
        sample = list(in_blocks(text, 1 << 16))[:: len(text) // MAX_SAMPLE + 1]
        model = io.BytesIO()
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=(line for block in sample for line in re.findall(".{1,900}", block)),
            model_writer=model,
            model_type="bpe",
            vocab_size=max_vocab,
            hard_vocab_limit=False,
            character_coverage=1.0,
            normalization_rule_name="identity",  # with the next option: decoding undoes encoding
            remove_extra_whitespaces=False,
            bos_id=-1,
            eos_id=-1,
            minloglevel=2,
        )
        rules = base64.b64encode(model.getvalue()).decode()
        splitter = cls((), rules)._splitter
        pieces = [splitter.id_to_piece(k) for k in range(1, len(splitter))]  # 0 is its <unk>
        return cls(list(dict.fromkeys(characters + pieces))[:max_vocab], rules)

    def split(self, text: str) -> list[str]:
        tokens: list[str] = []
        for line in text.encode(errors="replace").split(b"\n"):
            for piece in self._splitter.encode_as_pieces(line):
                tokens += [piece] if piece in self.ids else piece  # or else, its characters
            tokens.append("\n")
        return tokens[:-1]

    def count_unfinished(self, prompt: str) -> int:
        if not prompt[-1:].isalpha() or prompt[-1] not in self.ids:
            return 0
        return len(self.encode(re.split("[ \n]", prompt[-40:])[-1]))

    def word_starts(self) -> np.ndarray:
        return np.array([token.startswith(SPACE) for token in self.tokens])

    def spell(self, tokens: Iterable[str]) -> Iterator[str]:
        previous = "\n"
        for token in tokens:
            yield (token.removeprefix(SPACE) if previous == "\n" else token).replace(SPACE, " ")
            previous = token
