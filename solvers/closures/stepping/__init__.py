"""Integrating a field equation in time: its start, its steps, its history and its early stops."""
