"""Everything that needs SymPy. Its results are cached, so a warm run never imports this package."""
