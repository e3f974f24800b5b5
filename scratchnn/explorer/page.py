"""Filling page.html with a model's reading of a text."""

import base64
import html
import json
from pathlib import Path
from typing import Any

import numpy as np

from scratchnn.errors import InputError
from scratchnn.explorer.signals import record, trackers
from scratchnn.layers.activations import softmax
from scratchnn.pipelines.writer import Writer

MAX_TOKENS = 2000  # the page holds a byte for every signal of every unit at every token
LIKELIEST = 5


class Page(str):
    """HTML. A notebook shows it in a frame of its own."""

    def _repr_html_(self) -> str:
        frame = 'sandbox="allow-scripts" style="width: 100%; height: 40em; border: 0"'
        return f'<iframe {frame} srcdoc="{html.escape(self)}"></iframe>'

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(f"<a page of {len(self):,} characters>")


def explore(writer: Writer, text: str) -> str:
    """One HTML page that needs no other file and no network."""
    if writer.model.context:
        raise InputError("the explorer shows states and gates, and a Transformer has neither")
    ids, _ = writer.read(text)
    if not 1 <= len(ids) - 1 <= MAX_TOKENS:
        raise InputError(f"a page shows 1 to {MAX_TOKENS:,} known tokens, not {len(ids) - 1:,}")
    tokens = writer.tokenizer.tokens
    labels = [writer.tokenizer.shown([token])[0] for token in tokens]
    pieces = list(writer.tokenizer.spell(tokens[i] for i in ids[1:]))
    signals, scores = record(writer.model, ids)
    signals = {name: values[1:] for name, values in signals.items()}  # 0 is the line end before
    p = softmax(scores)
    data = {
        "pieces": pieces,
        "p": p[np.arange(len(pieces)), ids[1:]].tolist(),
        "next": [[(labels[i], row[i]) for i in np.argsort(-row)[:LIKELIEST]] for row in p[1:]],
        "signals": {  # all lie between -1 and 1; unit by unit, a byte a token
            name: base64.b64encode(np.round(127 * values.T).astype(np.int8).tobytes()).decode()
            for name, values in signals.items()
        },
        "trackers": trackers(signals, pieces),
    }
    # With no "<" in it, the data cannot end its <script> element, whatever the text is.
    inert = json.dumps(data, default=float).replace("<", "\\u003c")
    return Page(Path(__file__).with_name("page.html").read_text("utf-8").replace("{DATA}", inert))
