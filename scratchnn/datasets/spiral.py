"""Points on three spiral arms. No straight line separates the arms, but a hidden layer can."""

import numpy as np

ARMS, POINTS = 3, 100  # points on each arm


def load_data(seed: int = 1984) -> tuple[np.ndarray, np.ndarray]:
    """Return the points, (300, 2), and each one's arm as a one-hot row, (300, 3)."""
    arm, step = np.divmod(np.arange(ARMS * POINTS), POINTS)
    radius = step / POINTS
    angle = 4 * (arm + radius) + np.random.RandomState(seed).normal(0, 0.2, len(arm))
    points = radius[:, None] * np.column_stack([np.sin(angle), np.cos(angle)])
    return points, np.eye(ARMS, dtype=int)[arm]
