"""Sentences and their translations: one table, or two files that go line by line."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePath

from scratchnn.datasets.catalogue import open_sources
from scratchnn.datasets.roles import by_role
from scratchnn.datasets.tasks import Splits, split_pairs
from scratchnn.errors import InputError
from scratchnn.notices import notify, some
from scratchnn.text.files import Document
from scratchnn.text.formats import is_table, refuse_other_formats
from scratchnn.text.headings import meaning
from scratchnn.text.readers import MAX_LINE_LENGTH, Pair
from scratchnn.text.rows import has_tabs
from scratchnn.text.sentences import CLEANINGS
from scratchnn.text.tables import read_columns

MAX_TEST = 2000  # sources, unless a share is asked for


@dataclass
class PairReader:
    encoding: str = "utf-8"
    columns: Sequence[str] | None = None
    swap: bool = False
    clean: str = "none"
    as_written: list[str] = field(default_factory=list)  # the first training sources, uncleaned

    def read(self, sources: Sequence[str | Path], needed: str = "train") -> dict[str, list[Pair]]:
        """The pairs, under "train", or under the splits that the files are named for."""
        roles = {}
        for role, documents in by_role(
            open_sources(sources, "pairs", self.encoding), needed
        ).items():
            pairs = self._pairs(documents)
            if role == "train" and not self.as_written:
                self.as_written = [pair[self.swap] for pair in pairs]
            roles[role] = self.sift(pairs, documents[0].name)
        return roles

    def _pairs(self, documents: list[Document]) -> list[Pair]:
        for document in documents:
            refuse_other_formats(document)
        if len(documents) == 1 or self.columns or all(map(_has_columns, documents)):
            tables = [read_columns(document, 2, self.columns) for document in documents]
            headers = {tuple(name.casefold() for name in table.names) for table in tables} - {()}
            if len(headers) > 1:
                raise InputError(
                    f"the tables have different columns, {some(headers)}: see --columns"
                )
            return [(a, b) for table in tables for _, (a, b) in table.rows]
        if len(documents) > 2 or any(map(_has_columns, documents)):
            names = some(PurePath(document.name).name for document in documents)
            raise InputError(f"give tables alone, or a source file and a target file, not {names}")

        (first, _), (second, _) = documents
        sources, targets = (document.text.removesuffix("\n").split("\n") for document in documents)
        shared = min(len(sources), len(targets))
        if any(line.strip() for line in sources[shared:] + targets[shared:]):
            counts = [document.text.rstrip().count("\n") + 1 for document in documents]
            raise InputError(
                f"{first} has {counts[0]:,} lines and {second} has {counts[1]:,}: "
                "they must go line by line"
            )
        notify("from {} to {}".format(*((second, first) if self.swap else (first, second))))
        return list(zip(sources, targets, strict=False))

    def sift(self, pairs: list[Pair], name: str) -> list[Pair]:
        """Cleaned, and with nothing dropped in silence."""
        clean = CLEANINGS[self.clean]
        short = [pair for pair in pairs if max(map(len, pair)) <= MAX_LINE_LENGTH]
        cleaned = [(clean(b), clean(a)) if self.swap else (clean(a), clean(b)) for a, b in short]
        whole = [pair for pair in cleaned if all(pair)]
        kept = list(dict.fromkeys(whole))
        notify(
            f"{name}: {len(kept):,} pairs kept. Dropped: {len(whole) - len(kept):,} duplicates, "
            f"{len(short) - len(whole):,} with an empty side, "
            f"{len(pairs) - len(short):,} over {MAX_LINE_LENGTH:,} characters"
        )
        if not kept:
            raise InputError(f"{name} has no usable pairs")
        notify(f"  the first: {kept[0][0][:40]} → {kept[0][1][:40]}")
        return kept


def _has_columns(document: Document) -> bool:
    first_cells = re.split("[,;]", document.text.partition("\n")[0])
    has_header = len(first_cells) > 1 and all(map(meaning, first_cells))
    return is_table(document) or has_tabs(document.text) or has_header


def split_by_source(
    roles: dict[str, list[Pair]],
    seed: int = 0,
    test_share: float = 0.1,
    max_test: int | None = None,
) -> Splits:
    """Draws the splits that `roles` lacks. No source that is held out stays in training."""
    held_out = {source for role in ("valid", "test") for source, _ in roles.get(role, [])}
    rest = [pair for pair in roles["train"] if pair[0] not in held_out]
    if not rest:
        raise InputError("there is nothing to train on: every training example is held out too")
    if len(rest) < len(roles["train"]):
        notify(f"{len(roles['train']) - len(rest):,} pairs dropped: their sources are held out")
    drawn = (
        Splits(rest, [], []) if len(roles) == 3 else split_pairs(rest, seed, test_share, max_test)
    )
    train = drawn.train + [p for r in ("valid", "test") if r in roles for p in getattr(drawn, r)]
    return Splits(train, roles.get("valid", drawn.valid), roles.get("test", drawn.test))
