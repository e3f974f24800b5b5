"""Layers with hand-written backward passes. Start with base.py, affine.py, rnn.py and lstm.py."""
