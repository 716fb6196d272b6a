"""What dynrep returns: estimates, curves, the fields' distributions and derivations."""
