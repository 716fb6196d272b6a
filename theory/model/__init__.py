"""The scenario, and the model that it compiles into: teacher, student, metric, inputs and update."""
