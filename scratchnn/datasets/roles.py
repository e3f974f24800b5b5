"""Files whose names say which split they are, as ptb.valid.txt and test/a.csv do."""

import functools
import operator
import re
from collections import Counter

from scratchnn.errors import InputError
from scratchnn.notices import notify, some
from scratchnn.text.files import Document

ROLES = {
    "train": "train(ing)?",
    "valid": "val|valid|validate|validation|dev|devel|development|eval",
    "test": "test(ing)?",
}


def _roles_in(path: str) -> Counter[str]:
    words = re.findall(r"[^\W\d_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", path).lower())
    return Counter(
        role
        for word in words
        for role, pattern in ROLES.items()
        if re.fullmatch(f"({pattern})(set|data)?", word)
    )


def by_role(documents: list[Document], needed: str = "train") -> dict[str, list[Document]]:
    """The documents of each split. If none is named as held out, they are all for training."""
    found = [_roles_in(document.name) for document in documents]
    common = functools.reduce(operator.and_, found)  # such as a folder that holds them all
    roles: dict[str, list[Document]] = {}
    for document, named in zip(documents, found, strict=True):
        roles.setdefault(" or ".join(named - common) or "no split", []).append(document)
    if roles.keys() <= {"train", "no split"}:
        return {"train": documents}
    if needed not in roles or not roles.keys() <= ROLES.keys():
        listed = "".join(f"\n  {role}: {some(d.name[-40:] for d in roles[role])}" for role in roles)
        raise InputError(
            f"the files' names leave the {needed} split in doubt. Name each one train, valid or "
            f"test, or none of them; or give them apart, with --data, --valid and --test:{listed}"
        )
    notify(f"the files' names give the splits: {', '.join(roles)}")
    return roles
