"""Choosing among drafts on a subject, by the model's own probabilities.

The likeliest poem would fit any subject. So a poem also gains if the subject made it likelier:

    relevance = log p(poem | its subject) - log p(poem | no subject)
"""

import numpy as np

from scratchnn.decoding.haiku import Draft
from scratchnn.pipelines.text_scores import log_probabilities_of_rows
from scratchnn.pipelines.writer import Writer

CANDIDATES_TO_RERANK = 8  # the likeliest drafts, whose relevance is measured
RELEVANCE = 0.5  # what a nat of relevance is worth, beside a nat of log p


def heading(subject: str) -> str:
    """The text that comes before a poem on that subject, both in training and in writing."""
    return f"About {subject}:\n"


def best_on_subject(drafts: list[Draft], writer: Writer, subject: str) -> Draft:
    candidates = sorted(drafts, key=_fluency, reverse=True)[:CANDIDATES_TO_RERANK]
    own, neutral = (writer.tokenizer.encode(heading(x)).tolist() for x in (subject, ""))
    rows = [neutral + draft.ids[len(own) :] for draft in candidates]
    without_subject = log_probabilities_of_rows(writer.model, rows)[:, len(neutral) - 1 :].sum(
        axis=1
    )
    relevance = np.array([draft.log_p for draft in candidates]) - without_subject
    return candidates[np.argmax(list(map(_fluency, candidates)) + RELEVANCE * relevance)]


def _fluency(draft: Draft) -> float:
    """This is high if the poem is likely, and the model needed little help to keep to the form."""
    return draft.log_p + draft.log_chance
