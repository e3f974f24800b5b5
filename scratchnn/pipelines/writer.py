"""A language model together with its tokenizer: text in, text out."""

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

import numpy as np

from scratchnn.backend import to_device
from scratchnn.decoding import Step
from scratchnn.decoding.beam import take_rows
from scratchnn.decoding.sampling import Sampler
from scratchnn.decoding.skipping import SkippedWords
from scratchnn.decoding.words import word_endings
from scratchnn.errors import InputError, check_keywords
from scratchnn.layers.activations import softmax
from scratchnn.layers.cross_entropy import perplexity
from scratchnn.models.language import LanguageModel
from scratchnn.notices import notify
from scratchnn.pipelines.prompt import Prompt
from scratchnn.pipelines.text_scores import WINDOW, log_probabilities
from scratchnn.text.byte_pairs import END_OF_TEXT
from scratchnn.text.endings import AT_MOST, to_a_sentence_end
from scratchnn.text.fingerprints import Fingerprints
from scratchnn.text.poems import Poems
from scratchnn.text.tokenizer import UNKNOWN, Tokenizer

MAX_PROMPT = 1_000_000  # characters
MAX_SAMPLES = 1_000
MAX_TOKENS = 10_000_000  # in all the samples of one call


@dataclass
class Writer:
    """Our own models read a text as if it followed a line end. Published ones read it as it is."""

    model: LanguageModel
    tokenizer: Tokenizer
    poems: Poems | None = None  # if it was trained on short poems
    by_item: bool = False  # if it was trained on a list, with one item a line
    seen: Fingerprints | None = None  # of the training text

    def __post_init__(self) -> None:
        if not isinstance(self.model, LanguageModel):
            name = type(self.model).__name__
            raise InputError(f"a Writer needs a subclass of LanguageModel, and {name} is not one")
        if self.model.count_tokens() != len(self.tokenizer):
            raise InputError(
                f"this tokenizer needs a language model with {len(self.tokenizer):,} tokens"
            )

    def read(self, text: str) -> tuple[np.ndarray, Counter[str]]:
        """The ids of a line end and the text. Tokens that the model lacks are named and counted."""
        ids, unknown = self.tokenizer.read(self.tokenizer.in_its_characters(text))
        if unknown:
            notify(self.tokenizer.describe(unknown))
        if self.tokenizer.after_line_end or not len(ids):
            ids = np.insert(ids, 0, self.tokenizer.ids.get(END_OF_TEXT, self._line_end))
        return ids, unknown

    @property
    def _line_end(self) -> int:
        return self.tokenizer.ids.get(self.tokenizer.line_end, 0)

    # Writing

    def begin(self, prompt: str, n: int = 1, held_back: int = 0) -> tuple[Any, np.ndarray]:
        """Return the model's state after reading the prompt, in `n` rows, and the prompt's ids.

        The last token is left unread, because sampling begins by feeding it to the model. So are
        `held_back` more tokens before it.
        """
        if len(prompt) > MAX_PROMPT:
            raise InputError(f"the prompt is over the limit of {MAX_PROMPT:,} characters")
        ids, _ = self.read(prompt)
        if self.poems:  # a poem follows a blank line
            words = ids[1:] if self.tokenizer.after_line_end or not prompt else ids
            ids = np.concatenate([[self._line_end] * 2, words])
        if len(ids) > (self.model.context or math.inf):
            raise InputError(
                f"the prompt has {len(ids):,} tokens, and this model can read "
                f"{self.model.context:,}: give its end alone"
            )
        read, states = self.model.new_reader(), None
        known = ids[None, : -1 - held_back].astype(int)
        for start in range(0, known.shape[1], WINDOW):
            _, states = read(states, known[:, start : start + WINDOW])
        return take_rows(states, to_device(np.zeros(n, int))), ids.astype(int)

    def streams(
        self,
        prompt: str = "",
        length: int | None = 400,
        n: int = 1,
        *,
        skip: Iterable[str] = (),
        stop_at_end: bool = True,
        **options: Any,
    ) -> list[Iterator[str]]:
        """`n` samples. Each yields the prompt, and then its tokens as they are made.

        With a `length` of None, each has about 400 characters, and ends where a sentence does.
        The words and tokens in `skip` are never written, and neither is <unk>. A published model
        stops at its end-of-text token, unless `stop_at_end` is False. `options` go to `Sampler`.
        """
        check_keywords("generate", options, Sampler, self.streams)
        most = AT_MOST if length is None else length
        if not 1 <= n <= MAX_SAMPLES or not 0 <= n * most <= MAX_TOKENS:
            raise InputError(
                f"the limits are 1 to {MAX_SAMPLES:,} samples, and {MAX_TOKENS:,} tokens in all"
            )
        tokens, known = self.tokenizer.tokens, self.tokenizer.ids
        skip = [word for word in ([skip] if isinstance(skip, str) else skip) if word]
        skip_ids = [known[token] for token in [*skip, UNKNOWN] if token in known]
        sampler = Sampler(len(tokens), skip_ids=skip_ids, **options)
        # By character, forbidding a character's token is enough to keep it out of the text.
        words = [word for word in skip if len(word) > 1 or self.tokenizer.level != "char"]
        end_ids = self.tokenizer.end_ids if stop_at_end else frozenset()

        def stream(opening: str, ids: Iterator[int]) -> Iterator[str]:
            before = self.tokenizer.split(opening)
            new = (tokens[i] for i in itertools.takewhile(lambda i: i not in end_ids, ids))
            spelled = self.tokenizer.spell(itertools.chain(before, new))
            pieces = itertools.islice(spelled, len(before), None)
            yield opening
            yield from to_a_sentence_end(pieces, opening) if length is None else pieces

        if not most:
            return [stream(prompt, iter(())) for _ in range(n)]
        skipped = SkippedWords(words, self.tokenizer)
        return [stream(*sample) for sample in self._samples(prompt, n, most, sampler, skipped)]

    def _read_prompt(self, prompt: str, step: Step) -> Prompt:
        # Except by character, a space belongs to the token after it, which is not yet chosen.
        text = prompt if self.tokenizer.level == "char" else prompt.rstrip(" ")
        first = self.tokenizer.word_starts() if text != prompt else None
        unfinished = self.tokenizer.count_unfinished(prompt)
        state, ids = self.begin(text, held_back=unfinished)
        before, word = ids[: len(ids) - unfinished].tolist(), ids[len(ids) - unfinished :].tolist()
        endings = word_endings(step, state, before[-1], word, self.tokenizer.tokens)
        return Prompt(text, state, before, word, endings, first)

    def _samples(
        self, text: str, n: int, length: int, sampler: Sampler, skipped: SkippedWords
    ) -> list[tuple[str, Iterator[int]]]:
        """For each sample, return the prompt with its last word finished, and the ids after it."""
        tokens, step = self.tokenizer.tokens, self.model.new_step()
        prompt = self._read_prompt(text, step)
        words = prompt.finished_words(n, sampler, skipped)

        samples = {}
        for word, count in Counter(words).items():  # the samples with the same word form a batch
            state, ids = prompt.state_before_last(word, step), [*prompt.before, *word]
            rows: list[Iterator[int]]
            if skipped.words:  # each row may have to go back by itself, so they cannot be a batch
                rows = [
                    skipped.run(step, state, ids, sampler, length, prompt.first)
                    for _ in range(count)
                ]
            else:
                state = take_rows(state, to_device(np.zeros(count, int)))
                steps = sampler.run(step, state, np.full(count, ids[-1]), prompt.first)
                copies = itertools.tee(itertools.islice(steps, length), count)
                rows = [map(itemgetter(row), copy) for row, copy in enumerate(copies)]
            typed = sum(len(tokens[i]) for i in prompt.word)
            opening = prompt.text + "".join(tokens[i] for i in word)[typed:]
            samples[word] = [(opening, row) for row in rows]
        return [samples[word].pop(0) for word in words]

    def generate(
        self, prompt: str = "", length: int | None = 400, n: int | None = None, **options: Any
    ) -> Any:
        """The prompt and `length` new tokens: one string, or a list of `n`. See `streams`."""
        streams = self.streams(prompt, length, 1 if n is None else n, **options)
        samples = ["".join(stream) for stream in streams]
        return samples[0] if n is None else samples

    __call__ = generate

    def items(self, n: int = 10, prompt: str = "", length: int = 400, **options: Any) -> list[str]:
        """`n` whole lines that begin with the prompt, each of at most `length` new tokens."""
        lines = []
        for stream in self.streams(prompt, length, n, **options):
            pieces = [next(stream), *itertools.takewhile(lambda piece: "\n" not in piece, stream)]
            lines.append("".join(pieces))
        return lines

    # Scoring

    def next_tokens(self, prompt: str, k: int = 5) -> list[tuple[str, float]]:
        """The `k` likeliest of the tokens that `generate` chooses among, with probabilities.

        If the prompt ends in an unfinished word, these are the tokens that would finish it.
        """
        step = self.model.new_step()
        p = softmax(self._read_prompt(prompt, step).next_scores(step))
        likeliest = [i for i in np.argsort(-p)[:k] if p[i] > 0]
        return [(self._shown([i])[0], float(p[i])) for i in likeliest]

    def _shown(self, ids: Iterable[int]) -> list[str]:
        return self.tokenizer.shown(self.tokenizer.tokens[i] for i in ids)

    def probabilities(self, text: str) -> list[tuple[str, float]]:
        """Each token of the text, with the probability that the model gave it."""
        ids, _ = self.read(text)
        p = np.exp(log_probabilities(self.model, ids).astype(float)).tolist()
        return list(zip(self._shown(ids)[1:], p, strict=True))

    def evaluate(self, text: str) -> dict[str, float]:
        """The loss in nats per token, the perplexity, and the tokens scored and unknown."""
        ids, unknown = self.read(text)
        if len(ids) < 2:
            raise InputError("the text has no token that the model knows and can be asked to guess")
        # A long text is read in rows, each long enough for its cold start to count for little.
        log_p = log_probabilities(self.model, ids, rows=min(max(len(ids) // 8192, 1), 32))
        loss = -float(log_p.mean(dtype=np.float64))
        return {
            "loss": loss,
            "perplexity": perplexity(loss),
            "tokens": len(log_p),
            "unknown": unknown.total(),
        }
