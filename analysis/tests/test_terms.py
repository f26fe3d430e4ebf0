"""Further terms and boundaries in the action, the force and the test of boundedness."""

import itertools

import numpy as np
import phisweep
import pytest
from phisweep import InputError, Model, Point
from phisweep.boundedness import require_bounded
from phisweep.model import Tables

MONOMIALS = [{"powers": [2, 1], "coefficient": 0.3}, {"powers": [0, 5], "coefficient": -0.02}]
ACTION = {
    "mass2": -0.7,
    "gamma": -2,
    "lambda": 0.4,
    "field": 0.3,
    "sextic": 50,
    "anisotropy": 3,
    "stiffness": [0.8, -0.3],
    "monomials": MONOMIALS,
    "temperature": 1.5,
}
WALLS = {"dirichlet": [0.7, [-1, 0.4]]}
BOUNDARIES = ["periodic", "antiperiodic", "neumann", "dirichlet", WALLS]


def site_by_site(phi, boundaries):
    """ACTION's H for one field of shape (2, Ly, Lx), from the definitions."""
    sides = phi.shape[:0:-1]

    def at(site, axis=0, shift=0):
        place = list(site)
        place[axis] += shift
        kind, outside = boundaries[axis], not 0 <= place[axis] < sides[axis]
        if outside and kind == "dirichlet":
            return np.zeros(2)
        if outside and kind == WALLS:
            return np.array([0.7, 0] if shift < 0 else [-1, 0.4])
        place[axis] = site[axis] if outside and kind == "neumann" else place[axis] % sides[axis]
        return phi[:, place[1], place[0]] * (-1 if outside and kind == "antiperiodic" else 1)

    total = 0
    for site in itertools.product(*map(range, sides)):
        a, b = here = at(site)
        length2 = here @ here
        total += -0.7 / 2 * length2 - 2 / 24 * length2**2 + 50 / 720 * length2**3 - 0.3 * a
        total += 3 / 24 * (a**4 + b**4) + 0.3 * a**2 * b - 0.02 * b**5
        laplacian = sum(at(site, axis, shift) - here for axis in (0, 1) for shift in (1, -1))
        total += 0.4 / 2 * laplacian @ laplacian
        for axis, stiffness in enumerate((0.8, -0.3)):
            is_open = boundaries[axis] not in ("periodic", "antiperiodic") and site[axis] == 0
            for shift in (1, -1) if is_open else (1,):
                total += stiffness / 2 * np.sum((at(site, axis, shift) - here) ** 2)
    return total


@pytest.mark.parametrize("boundaries", list(itertools.product(BOUNDARIES, repeat=2)), ids=str)
def test_action_and_force_follow_the_definitions(boundaries):
    fields, direction = np.random.default_rng(1).normal(size=(2, 3, 2, 2, 5))
    options = ACTION | {"dimensions": 2, "boundary": boundaries}
    expected = [site_by_site(field, boundaries) / 1.5 for field in fields]
    np.testing.assert_allclose(phisweep.action(fields, **options), expected, rtol=1e-12)
    above, below = (phisweep.action(fields + h * direction, **options) for h in (1e-5, -1e-5))
    work = np.sum(phisweep.force(fields, **options) * direction, axis=(1, 2, 3))
    np.testing.assert_allclose((above - below) / 2e-5, -work, rtol=1e-7)


def test_a_link_across_a_wall_has_no_phase():
    generator = np.random.default_rng(2)
    field, direction, links = generator.normal(size=(3, 2, 4, 5))
    plain = Model.from_couplings(2, ACTION, ["neumann", "dirichlet"])
    across = np.zeros_like(links)
    across[0, :, -1], across[1, -1] = 1, 2
    assert Model(**vars(plain) | {"tables": Tables(links=across)}).action(field) == pytest.approx(
        plain.action(field), rel=1e-13
    )
    model = Model(**vars(plain) | {"tables": Tables(links=links)})
    rise = model.action(field + 1e-5 * direction) - model.action(field - 1e-5 * direction)
    assert rise / 2e-5 == pytest.approx(-np.sum(model.force(field) * direction), rel=1e-7)


def test_a_gaussian_film_has_its_exact_averages():
    boundary = ["periodic", "antiperiodic", {"dirichlet": [1, 0.5]}]
    action = {"mass2": 0.05, "stiffness": [1, 0.5, -0.2], "lambda": 0.4, "gamma": 0}
    model, shape = Model.from_couplings(3, action, boundary), (1, 4, 5, 6)
    source = model.force(np.zeros(shape)).ravel()
    curvature = source - model.force(np.eye(120).reshape(120, *shape)).reshape(120, 120)
    covariance = np.linalg.inv(curvature)
    mean = covariance @ source
    least = model.action(mean.reshape(shape))
    found = {
        "phi2": (np.trace(covariance) + mean @ mean) / 120,
        "energy": least / 120 + 1 / 2,
        "m2": covariance.mean() + mean.mean() ** 2,
        "free_energy": (least + np.linalg.slogdet(curvature / (2 * np.pi))[1] / 2) / 120,
    }
    exact = {"phi2": 0.1654683, "energy": 0.4942966, "m2": 0.0264825, "free_energy": 0.4004364}
    assert found == pytest.approx(exact, abs=2e-6)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"stiffness": [1, 2, 3]}, "a list of 2"),
        ({"boundary": ["periodic"]}, "needs 2"),
        ({"boundary": "open"}, "not a boundary"),
        ({"boundary": {"dirichlet": [1]}}, "two values"),
        ({"boundary": {"dirichlet": [0, [1, 2, 3]]}}, "a list of 2"),
        ({"monomials": [{"powers": [2], "coefficient": 1}]}, "needs 2 powers"),
        ({"monomials": [{"powers": [2, -1], "coefficient": 1}]}, "whole powers"),
    ],
    ids=str,
)
def test_lists_of_the_wrong_shape_are_refused(change, message):
    with pytest.raises(InputError, match=message):
        phisweep.action(np.zeros((2, 3, 3)), dimensions=2, components=2, **ACTION | change)


def is_bounded(action, components=2, **lattice):
    lattice = {"size": [4, 3], "components": components} | lattice
    action = {"mass2": -1, "gamma": 0} | action
    point = Point("made up", None, {"lattice": lattice, "action": action, "couplings": []}, {})
    try:
        require_bounded(point.model, point)
    except InputError as error:
        return "not bounded below" not in str(error)
    return True


def monomials(*entries):
    return {"monomials": [{"powers": powers, "coefficient": c} for *powers, c in entries]}


@pytest.mark.parametrize(
    ("action", "verdict"),
    [
        ({"gamma": -9, "sextic": 1e-6}, True),
        ({"gamma": 9, "sextic": -1e-6}, False),
        ({"gamma": -9, "sextic": 0}, False),
        ({"gamma": 3, "anisotropy": -2.999}, True),
        ({"gamma": 3, "anisotropy": -3.001}, False),
        ({"gamma": -3, "anisotropy": 6.001}, True),
        ({"gamma": -3, "anisotropy": 5.999}, False),
        ({"gamma": 3, "anisotropy": -3}, False),
        ({"gamma": 3, "anisotropy": -3, "mass2": 1}, True),
        ({"gamma": 24} | monomials((2, 2, -3.99)), True),
        ({"gamma": 24} | monomials((2, 2, -4.01)), False),
        # cos^3 sin is at most 0.32476.
        ({"gamma": 24} | monomials((3, 1, 3.07)), True),
        ({"gamma": 24} | monomials((3, 1, 3.09)), False),
        ({"gamma": 24} | monomials((3, 0, 100)), True),
        ({"gamma": 24} | monomials((0, 5, 1e-6)), False),
        ({"mass2": 1} | monomials((2, 0, -0.49), (0, 4, 1)), True),
        ({"mass2": 1} | monomials((2, 0, -0.51), (0, 4, 1)), False),
        (monomials((8, 0, 1), (0, 4, 1), (2, 4, -1)), False),
    ],
    ids=str,
)
def test_which_potentials_are_bounded(action, verdict):
    assert is_bounded(action) == verdict


@pytest.mark.parametrize("boundary", [*BOUNDARIES[:4], {"dirichlet": [1, 2]}], ids=str)
@pytest.mark.parametrize("lambda_", [0.3, -0.1])
def test_a_free_field_is_bounded_down_to_its_softest_mode(boundary, lambda_):
    action = {"mass2": 0, "gamma": 0, "stiffness": [0.7, -1], "lambda": lambda_}
    model = Model.from_couplings(2, action, boundary)
    curvature = model.force(np.zeros((1, 3, 4))) - model.force(np.eye(12).reshape(12, 1, 3, 4))
    softest = np.linalg.eigvalsh(curvature.reshape(12, 12))[0]
    assert is_bounded(action | {"mass2": 1e-9 - softest}, 1, boundary=boundary)
    assert not is_bounded(action | {"mass2": -1e-9 - softest}, 1, boundary=boundary)
