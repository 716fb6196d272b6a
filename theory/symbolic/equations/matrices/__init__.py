"""The equations of hidden units and of correlated inputs, written with indices."""
