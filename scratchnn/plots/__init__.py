"""Learning curves and attention maps."""
