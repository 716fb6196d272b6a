"""The paper's field equation (12) under its closures.

`large_alpha`, `annealed` and `replica` are engines. Each supplies a `Closure`, and shares the rest:
`refine` chooses the resolution, `march` steps in time, and `online` and `batch` move the fields.
"""
