"""The scheme that keeps every visit of an example. It is the quicker one for a few epochs."""
