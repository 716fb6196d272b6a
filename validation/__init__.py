"""Checks of every method against exact results and the simulator."""
