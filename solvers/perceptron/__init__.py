"""Methods for a perceptron with a sign teacher: `hebbian` and `gaussian`."""
