"""The models that ship with the library. Each has a card beside it."""

from pathlib import Path

from scratchnn.shipped import corpus_path

SHIPPED = {
    name: Path(__file__).with_name(f"{name}.safetensors")
    for name in ("addition", "stories", "prose", "haiku", "french")
}
ADDITION, STORIES, PROSE, HAIKU, FRENCH = SHIPPED.values()

# A LoRA adapter. Opening it needs the extra "hub", and downloads the model that it belongs to.
HAIKU_ADAPTER = Path(__file__).with_name("haiku_adapter.safetensors")

# A thousand of the model-written poems that HAIKU learned from.
HAIKU_TEXT = corpus_path("haiku.txt")
