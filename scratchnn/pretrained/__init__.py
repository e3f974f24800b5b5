"""The models that ship with the library. Each has a card beside it."""

from pathlib import Path

ADDITION = Path(__file__).with_name("addition.safetensors")
