"""The arithmetic chapter."""
