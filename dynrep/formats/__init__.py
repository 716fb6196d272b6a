"""Results as tables for people, tidy CSV and strict JSON."""
