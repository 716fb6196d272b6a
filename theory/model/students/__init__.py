"""The students: one unit, or a hidden layer of them."""
