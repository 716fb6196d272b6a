import numpy as np

from dynrep.solvers.shared.interpolation import cubic_stencils

GRID = np.array([0, 0.1, 0.5, 0.7, 1, 1.2, 2, 2.1, 3])
TIMES = np.linspace(0, 3, 61)


def interpolated(curve, corners, grid=GRID, times=TIMES):
    places, *weights = cubic_stencils(grid, np.array(corners, int), times)
    return [(each * curve(grid)[places]).sum(axis=1) for each in weights]


def test_cubics_are_exact_on_both_sides_of_a_corner():
    def curve(t):
        return np.abs(t - 1) * (1 + t * t)

    for corners in [4], [0, 4, 8]:
        np.testing.assert_allclose(interpolated(curve, corners)[0], curve(TIMES), atol=1e-13)
    assert np.abs(interpolated(curve, [])[0] - curve(TIMES)).max() > 0.01


def test_without_the_farthest_point_only_parabolas_are_exact():
    np.testing.assert_allclose(interpolated(np.square, [])[1], TIMES**2, atol=1e-13)
    assert np.abs(interpolated(lambda t: t**3, [])[1] - TIMES**3).max() > 0.01


def test_short_pieces_use_the_points_that_they_have():
    np.testing.assert_allclose(interpolated(np.square, range(9))[0], np.interp(TIMES, GRID, GRID**2))
    np.testing.assert_allclose(interpolated(np.cos, [], GRID[:1], TIMES[:1]), 1)
