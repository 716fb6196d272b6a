"""Batch learning: the scheme with a growing basis."""
