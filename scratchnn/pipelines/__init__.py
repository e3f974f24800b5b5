"""Strings in, strings out: each model with its way of reading and writing, and their file."""
