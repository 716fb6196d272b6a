"""The theories: `solve`, and one module or package per method."""
