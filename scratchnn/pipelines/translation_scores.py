"""How good a translator is, from free decoding: it is never shown the true translation."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
lazy from sacrebleu.metrics import BLEU, CHRF

from scratchnn.errors import InputError
from scratchnn.notices import notify
from scratchnn.pipelines.translator import Translator
from scratchnn.text.readers import Pair
from scratchnn.text.sentences import CLEANINGS
from scratchnn.text.words import has_no_spaces, is_spaced


def eval_translation(
    translator: Translator, pairs: Sequence[Pair], **options: Any
) -> dict[str, float]:
    """sacreBLEU, chrF and exact match. A source that comes several times has several references."""
    references: dict[str, list[str]] = {}
    for source, target in pairs:
        references.setdefault(source, []).append(CLEANINGS[translator.clean](target))
    if not references:
        raise InputError("there are no pairs to score")
    fitting = [source for source in references if translator.fits(source)]
    if len(fitting) < len(references):
        notify(f"{len(references) - len(fitting):,} sources are too long: scored as untranslated")
    translations = translator.translate(fitting, **{"notices": False, **options, "cut": False})
    found = dict(zip(fitting, translations, strict=True))
    guesses, truths = [found.get(source, "") for source in references], list(references.values())

    # sacreBLEU wants a list of first references, one of second references, and so on.
    streams: Any = list(itertools.zip_longest(*truths))
    sample = "".join(f"{row[0]}\n" for row in truths)
    tokenize = "char" if has_no_spaces(sample) else "none" if is_spaced(sample) else "13a"
    return {
        "bleu": BLEU(tokenize=tokenize, force=True).corpus_score(guesses, streams).score,
        "chrf": CHRF().corpus_score(guesses, streams).score,
        "exact_match": float(np.mean([g in row for g, row in zip(guesses, truths, strict=True)])),
        "sentences": len(guesses),
    }


def token_accuracies(
    translator: Translator, pairs: Sequence[Pair], width: int | None = None
) -> dict[str, float]:
    """The share of places that hold the right token, with all targets padded to `width`.

    The published figures count that padding, which is easy to get right.
    """
    rows = [(translator.source_ids(x), translator.target_ids(t)) for x, t in pairs]
    width = width or translator.width or max(len(t) for _, t in rows)
    rows = [(x, t) for x, t in rows if len(x) <= translator.max_length and len(t) <= width]
    found, padding = translator.search([x for x, _ in rows], beam=1), len(translator.target)
    guesses, truths = (
        np.array([(ids + [padding] * width)[:width] for ids in side])
        for side in ([best[0].ids for best in found], [t for _, t in rows])
    )
    right = guesses == truths
    return {
        "token_accuracy": float(right.mean()),
        "unpadded_accuracy": float(right[truths != padding].mean()),
    }
