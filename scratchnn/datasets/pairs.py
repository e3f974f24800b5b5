"""Sentences and their translations: one table, or two files that go line by line."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath

from scratchnn.datasets.catalogue import by_role, open_sources
from scratchnn.datasets.tasks import Splits, split_pairs
from scratchnn.errors import InputError
from scratchnn.notices import notify, some
from scratchnn.text.files import Document
from scratchnn.text.readers import MAX_LINE_LENGTH, Pair
from scratchnn.text.sentences import CLEANINGS
from scratchnn.text.tables import read_columns

MAX_TEST = 2000  # sources, unless a share is asked for


@dataclass
class PairReader:
    encoding: str = "utf-8"
    columns: Sequence[str] | None = None
    swap: bool = False
    clean: str = "none"

    def read(self, sources: Sequence[str | Path]) -> dict[str, list[Pair]]:
        """The pairs, under "train", or under the splits that the files are named for."""
        documents = open_sources(sources, "pairs", self.encoding)
        documents = [d for d in documents if not _is_a_note(d)] or documents
        roles = by_role(documents)
        return {role: self.sift(self._pairs(part), part[0].name) for role, part in roles.items()}

    def _pairs(self, documents: list[Document]) -> list[Pair]:
        if len(documents) == 1:
            if self.columns and len(self.columns) != 2:
                raise InputError("--columns takes two: the source's and the target's")
            return [(a, b) for _, (a, b) in read_columns(documents[0], 2, self.columns)]
        if len(documents) > 2:
            names = some(PurePath(document.name).name for document in documents)
            raise InputError(f"give one table, or a source file and a target file, not {names}")
        (first, _), (second, _) = documents
        sources, targets = (document.text.rstrip().split("\n") for document in documents)
        if len(sources) != len(targets):
            raise InputError(
                f"{first} has {len(sources):,} lines and {second} has {len(targets):,}: "
                "they must go line by line"
            )
        if all("\t" in line for line in sources[:20] + targets[:20]):
            raise InputError(f"{first} and {second} are both tables: give one, or join them")
        notify("from {} to {}".format(*((second, first) if self.swap else (first, second))))
        return list(zip(sources, targets, strict=True))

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


def _is_a_note(document: Document) -> bool:
    return PurePath(document.name).name.lower().startswith(("_about", "readme", "licen"))


def split_by_source(
    roles: dict[str, list[Pair]], seed: int = 0, test_share: float | None = None
) -> Splits:
    """Draws the splits that `roles` lacks. No source is in two splits."""
    held_out = {source for role in ("valid", "test") for source, _ in roles.get(role, [])}
    rest = [pair for pair in roles["train"] if pair[0] not in held_out]
    if len(rest) < len(roles["train"]):
        notify(f"{len(roles['train']) - len(rest):,} pairs dropped: their sources are held out")
    drawn = split_pairs(rest, seed, test_share or 0.1, None if test_share else MAX_TEST)
    train = drawn.train + [p for r in ("valid", "test") if r in roles for p in getattr(drawn, r)]
    return Splits(train, roles.get("valid", drawn.valid), roles.get("test", drawn.test))
