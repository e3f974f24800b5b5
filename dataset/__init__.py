"""Corpora, and the scripts that write them."""
