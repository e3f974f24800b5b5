"""Learning curves, attention maps, and a page that shows the inside of a model."""
