"""Choosing among drafts. The likeliest poem is a dull one, full of "the", that says things twice.

So filler and repeats are charged for, and a poem gains if its ending depends on its first line:

    dependence = log p(ending | its own first line) - log p(ending | another poem's first line)
"""

import numpy as np

from scratchnn.decoding.haiku import Draft
from scratchnn.pipelines.text_scores import log_probabilities_of_rows
from scratchnn.pipelines.writer import Writer
from scratchnn.text.poems import WORD

CANDIDATES_TO_RERANK = 8  # the drafts whose dependence is measured
CONTRAST_LINES = 3  # the other poems' first lines that each ending is tried with

# What each thing is worth, in nats
FLUENCY, DEPENDENCE = 1.0, 0.5  # for each nat of log p, and of dependence
FAULT = 9.0  # for a word said twice, a copied line, or a line that ends in a word that leads on
FILLERS = {"the": 0.3, "and": 0.8}  # and these, which let a poem go on with nothing to say:
FILLERS |= dict.fromkeys(["has", "have", "been", "is", "it", "it's", "so", "same", "there"], 1.5)

LEADING_ON = {"the", "and", "a", "an", "my", "his", "her", "its", "our", "your", "I", "he", "she"}
LEADING_ON |= {"of", "to", "in", "on", "at", "for", "from", "with", "by", "as", "or"}


def merit(draft: Draft, writer: Writer) -> float:
    """All that can be told without running the model again."""
    words, lines = WORD.findall(draft.text), draft.text.split("\n")
    stems = [word.removesuffix("s") for word in words if word not in LEADING_ON]
    faults = len(stems) - len(set(stems))
    faults += sum(line.rpartition(" ")[2] in LEADING_ON for line in lines)
    faults += writer.poems.count_copies(lines) if writer.poems else 0
    fillers = sum(FILLERS.get(word, 0) for word in words)
    return draft.log_chance + FLUENCY * draft.log_p - fillers - FAULT * faults


def dependence(drafts: list[Draft], writer: Writer) -> np.ndarray:
    line_end = writer.tokenizer.ids[writer.tokenizer.line_end]
    cuts = [draft.ids.index(line_end, 2) + 1 for draft in drafts]  # after the first line
    rows, starts = [], []
    for k, draft in enumerate(drafts):
        for other in np.arange(k, k + 1 + CONTRAST_LINES) % len(drafts):  # its own comes first
            rows.append(drafts[other].ids[: cuts[other]] + draft.ids[cuts[k] :])
            starts.append(cuts[other] - 1)
    log_p = log_probabilities_of_rows(writer.model, rows)
    in_ending = np.arange(log_p.shape[1]) >= np.array(starts)[:, None]
    endings = (log_p * in_ending).sum(axis=1).reshape(len(drafts), -1)
    return endings[:, 0] - endings[:, 1:].mean(axis=1)


def best_of(drafts: list[Draft], writer: Writer) -> Draft:
    merits = np.array([merit(draft, writer) for draft in drafts])
    order = np.argsort(-merits)[: min(CANDIDATES_TO_RERANK, len(drafts) // 8 + 1)]
    finalists = [drafts[k] for k in order]
    return finalists[(merits[order] + DEPENDENCE * dependence(finalists, writer)).argmax()]
