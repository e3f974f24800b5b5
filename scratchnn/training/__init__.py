"""From gradients to a trained model. Start with optimizers.py, step.py and trainer.py."""
