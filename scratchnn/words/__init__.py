"""Word vectors: counting which words occur together, and comparing the vectors that result."""
