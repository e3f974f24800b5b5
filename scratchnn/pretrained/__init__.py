"""The models that ship with the library. Each has a card beside it."""

from pathlib import Path

from scratchnn.shipped import corpus_path

SHIPPED = {
    name: Path(__file__).with_name(f"{name}.safetensors")
    for name in ("addition", "stories", "prose", "haiku", "french")
}
ADDITION, STORIES, PROSE, HAIKU, FRENCH = SHIPPED.values()
HAIKU_TEXT = corpus_path(
    "haiku.txt"
)  # a thousand of the model-written poems that HAIKU learned from
