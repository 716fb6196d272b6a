"""Learning curves of a perceptron on a fixed, noisy training set: theory beside simulation."""

from pathlib import Path

__version__ = "0.1.0"

# In a checkout, theory/ and its siblings lie beside this folder instead of inside it.
if not (Path(__file__).parent / "theory").is_dir():
    __path__.append(str(Path(__file__).parent.parent))
