"""The equations that SymPy derives for a rule, and how they are shown."""
