"""What a long run needs: checkpoints, interrupts, several processes, graphs and progress."""
