"""The translation chapter."""
