"""From typed text to machine code: the language, generated formulas, their bounds, and the cache."""
