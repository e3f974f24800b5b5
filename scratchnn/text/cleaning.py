"""Taking off what Project Gutenberg and Aozora Bunko add to a book."""

import re

from scratchnn.notices import notify
from scratchnn.text.files import Document

GUTENBERG_BOOK = re.compile(
    r"^\*\*\* ?START OF TH(?:IS|E) PROJECT GUTENBERG[^*]*\*\*\*(.*?)"
    r"(?=^\*\*\* ?END OF TH(?:IS|E) PROJECT GUTENBERG|\Z)",
    re.MULTILINE | re.DOTALL | re.IGNORECASE,
)
GUTENBERG_CREDIT = re.compile(r"\s*(Produced by|E-?text prepared by|End of (the )?Project Gut)")
AOZORA_FOOTER = re.compile(r"\n底本：(?:.*\n){0,60}?(?:青空文庫作成ファイル：\n.*|.*\Z)")
WRAPPED = 50  # the books are wrapped at about 70 characters, so a shorter line ends on purpose


def clean(document: Document) -> Document:
    """The book alone, if the text bears either library's marks; otherwise the text as it is."""
    name, text = document
    if "***" in text and (books := GUTENBERG_BOOK.findall(text)):
        notify(f"{name}: Project Gutenberg's header, footer and line wrapping removed (see --raw)")
        return Document(name, "\n\n".join(map(_unwrapped, books)))
    if "\n底本：" in text and any(mark in text for mark in ("《", "［＃", "青空文庫")):
        notify(f"{name}: Aozora Bunko's header, footer, ruby and notes removed (see --raw)")
        books = [book for book in AOZORA_FOOTER.split(text) if book.strip()]
        return Document(name, "\n".join(map(_without_aozora_marks, books)))
    return document


def _unwrapped(book: str) -> str:
    paragraphs, parts = [], [part for part in re.split(r"\n\s*\n", book) if part.strip()]
    for index, paragraph in enumerate(parts):
        if 0 < index < len(parts) - 1 or not GUTENBERG_CREDIT.match(paragraph):
            lines = [line.rstrip() for line in paragraph.strip("\n").split("\n")]
            ends = [" " if len(line) >= WRAPPED else "\n" for line in lines]
            joined = (" ".join(line.split()) + end for line, end in zip(lines, ends, strict=True))
            paragraphs.append("".join(joined).strip())
    return "\n\n".join(paragraphs)


def _without_aozora_marks(text: str) -> str:
    parts = re.split(r"^-{20,}\s*$", text, maxsplit=2, flags=re.MULTILINE)
    text = (
        parts[2] if len(parts) == 3 else text.lstrip().split("\n\n", 1)[-1]
    )  # title, author and legend
    text = re.sub(r"※［＃[^［］]*］", _rare_character, text)
    text = re.sub(r"［＃[^］]*］|《[^》]*》|｜", "", text)
    return "\n".join(line.strip() for line in text.split("\n") if line.strip())


def _rare_character(note: re.Match[str]) -> str:
    """A note stands for a character that cp932 lacks, and gives its place in JIS X 0213."""
    place = re.search(r"(?<!\d)([12])-(\d\d?)-(\d\d?)(?!\d)", note[0])
    if place is None or max(map(int, place.groups())) > 94:
        return "※"
    plane, row, cell = map(int, place.groups())
    return (b"\x8f" * (plane - 1) + bytes([0xA0 + row, 0xA0 + cell])).decode(
        "euc_jis_2004", "replace"
    )
