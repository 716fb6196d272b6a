"""On-line learning: a scheme with a bounded memory, and one that keeps the whole history of a few epochs."""
