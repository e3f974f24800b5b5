"""Conversations for a chat model to learn from, in JSON Lines:

{"messages": [{"role": "user", "content": "Hi!"}, {"role": "assistant", "content": "Hello."}]}
"""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from scratchnn.datasets.roles import by_role
from scratchnn.errors import InputError
from scratchnn.notices import notify
from scratchnn.text.chat_template import Message
from scratchnn.text.files import Document
from scratchnn.text.rows import json_values

type Conversation = list[Message]

ROLES = {"system": "system", "user": "user", "assistant": "assistant"}
ROLES |= {"human": "user", "gpt": "assistant"}  # the names in ShareGPT's format
HELD_OUT, MAX_HELD_OUT = 0.05, 200  # for validation, and as many again for the test


def read_conversations(documents: Sequence[Document]) -> list[Conversation]:
    conversations = []
    for document in documents:
        records = json_values(document)
        if len(records) == 1 and isinstance(records[0], list):  # the whole file is one JSON list
            records = records[0]
        for number, record in enumerate(records, 1):
            try:
                conversations.append(_conversation(record))
            except InputError as error:
                raise InputError(f"{document.name}, conversation {number}: {error}") from error
    return conversations


def _field(record: Any, kind: type, *names: str) -> Any:
    """The value that has one of those names, in any letter case."""
    for key, value in record.items() if isinstance(record, dict) else ():
        if key.lower() in names and isinstance(value, kind):
            return value
    what = "list" if kind is list else "text"
    raise InputError(f'a {what} named "{names[0]}" is needed in {json.dumps(record)[:60]}')


def _conversation(record: Any) -> Conversation:
    turns = (
        record if isinstance(record, list) else _field(record, list, "messages", "conversations")
    )
    messages = []
    for turn in turns:
        role, content = _field(turn, str, "role", "from"), _field(turn, str, "content", "value")
        if (known := ROLES.get(role.strip().lower())) is None:
            raise InputError(f"a role is system, user or assistant, not {role!r}")
        messages.append({"role": known, "content": content})
    if not any(message["role"] == "assistant" for message in messages[1:]):
        raise InputError("the assistant never answers, so there is nothing to learn from it")
    return messages


def split_conversations(
    documents: list[Document], valid: Sequence[Document], test: Sequence[Document], seed: int
) -> dict[str, list[Conversation]]:
    """A split that is not given is drawn at random. No conversation is in two splits."""
    roles = by_role(documents)
    given = {"test": test or roles.get("test", []), "valid": valid or roles.get("valid", [])}
    splits = {name: read_conversations(files) for name, files in given.items()}
    held_out = {json.dumps(each) for split in splits.values() for each in split}
    everything = read_conversations(roles["train"])
    different = [
        x for key, x in {json.dumps(x): x for x in everything}.items() if key not in held_out
    ]
    if len(different) < 3:
        raise InputError("there are too few different conversations: it needs 3 or more")
    notify(
        f"{len(different):,} conversations; {len(everything) - len(different):,} repeats left out"
    )

    train = [different[k] for k in np.random.default_rng(seed).permutation(len(different))]
    count = min(max(round(HELD_OUT * len(train)), 1), MAX_HELD_OUT)
    for name in splits:
        splits[name] = splits[name] or [train.pop() for _ in range(count)]
    return {"train": train, "valid": splits["valid"], "test": splits["test"]}
