"""Batch learning: gradient descent in finite steps, and its flow."""
