"""On-line learning: the order of presentation, and the compiled loop of updates."""
