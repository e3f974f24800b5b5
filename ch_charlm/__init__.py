"""The text chapter: language models, and haiku."""
