"""Opening models that others have published: their weights go into our own layers."""
