"""The word vectors chapter's scripts."""
