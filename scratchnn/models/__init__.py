"""Layers wired together. Models take sizes, and draw their first weights from `np.random`."""
