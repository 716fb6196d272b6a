"""A user's data: reading it, and the summary that stands for it in the theory."""
