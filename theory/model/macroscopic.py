"""The generated laws and closed forms that hold for every rule, or for all of a kind."""

from typing import cast

from ..compiler.generated import Formula, derived


def laws(batch: bool) -> Formula:
    """(Q, R, V, W, Z, η, γ) → (dQ/dt, dR/dt)."""
    return cast(Formula, derived("equations.macroscopic", "generate_laws", batch))


def hebbian_solution() -> Formula:
    """In batch mode, (R₀, Δ₀, W, Z, α, ε, a) → (R, d, Δ), with ε = exp(−ηγt) and a = (1 − ε)/γ."""
    return cast(Formula, derived("equations.macroscopic", "generate_hebbian"))
