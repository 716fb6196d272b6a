"""Methods for a perceptron with a sign teacher: `hebbian`, `gaussian` and `stationary`."""
