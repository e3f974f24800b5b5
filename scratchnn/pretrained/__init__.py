"""The models that ship with the library. Each has a card beside it."""

from pathlib import Path

SHIPPED = {
    name: Path(__file__).with_name(f"{name}.safetensors")
    for name in ("addition", "prose", "haiku", "french")
}
ADDITION, PROSE, HAIKU, FRENCH = SHIPPED.values()
