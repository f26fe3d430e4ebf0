"""Runs whose free energy is known exactly, from transfer matrices."""

import json
from pathlib import Path

import numpy as np


def ring(side, potential, stiffness=1, temperature=1, reach=5):
    """-ln(Z)/V of a periodic chain of one component."""
    x, step = np.linspace(-reach, reach, 241, retstep=True)
    energy = stiffness / 2 * (x - x[:, None]) ** 2 + (potential(x) + potential(x)[:, None]) / 2
    values = np.linalg.eigvalsh(step * np.exp(-energy / temperature))
    return -np.log(values[-1]) - np.log(np.sum((values / values[-1]) ** side)) / side


def wide_ring(side, potential, stiffness, lambda_, reach=2.9, nodes=37):
    """The same with the squared Laplacian, for which a state is a pair of neighbours."""
    x, step = np.linspace(-reach, reach, nodes, retstep=True)
    a, b, c = np.ix_(x, x, x)
    energy = potential(b) + stiffness / 2 * (c - b) ** 2 + lambda_ / 2 * (a - 2 * b + c) ** 2
    paths = np.eye(nodes**2).reshape(nodes, nodes, -1)
    for _ in range(side):
        paths = np.einsum("abc,abs->bcs", step * np.exp(-energy), paths, optimize=True)
    return -np.log(np.trace(paths.reshape(nodes**2, -1))) / side


def harmonic(action, phi, images):
    """-ln(Z)/V at a low temperature, from the shape of a minimum, with |phi| = 1 on all sites.

    It has so many `images`. With N = 2, each stands for a circle of turned ones.
    """
    shape, volume = phi.shape[1:], phi[0].size
    unit = np.eye(volume).reshape(volume, *shape)
    axes = range(1, len(shape) + 1)
    k2 = sum(2 * unit - np.roll(unit, 1, x) - np.roll(unit, -1, x) for x in axes)
    k2 = k2.reshape(volume, volume)
    free = action["mass2"] * np.eye(volume) + action["stiffness"] * k2 + action["lambda"] * k2 @ k2
    phi = phi.reshape(len(phi), volume)
    cost = np.sum(phi @ free * phi) / volume
    square = -6 * cost / action["gamma"]
    pairs = np.block([[np.diag(a * b) for b in phi] for a in phi])
    hessian = np.kron(np.eye(len(phi)), free) - cost * (np.eye(phi.size) + 2 * pairs)
    stiff = np.linalg.eigvalsh(hessian)[len(phi) - 1 :] / action["temperature"]
    circle = (2 * np.pi * np.sqrt(square * volume)) ** (len(phi) - 1)
    log_z = np.log(images * circle) + np.log(2 * np.pi / stiff).sum() / 2
    return cost * square / 4 / action["temperature"] - log_z / volume


def chain(side, components, potential, stiffness=1, walls=None, reach=4, nodes=65):
    """The same for an open chain. `potential(phi, site)` takes the components first."""
    x, step = np.linspace(-reach, reach, nodes, retstep=True)
    phi = np.array(np.meshgrid(*[x] * components, indexing="ij"))
    link = np.exp(-stiffness / 2 * (x - x[:, None]) ** 2)
    low, high = (
        (1, 1)
        if walls is None
        else (
            np.exp(-stiffness / 2 * np.sum((phi.T - wall).T ** 2, axis=0))
            for wall in np.array(walls)
        )
    )
    weights, log_z = low, 0
    for site in range(side):
        for axis in range(components * (site > 0)):
            weights = np.moveaxis(np.tensordot(link, weights, (1, axis)), 0, axis)
        weights = weights * np.exp(-potential(phi, site)) * step**components
        log_z += np.log(weights.sum())
        weights = weights / weights.sum()
    return -(log_z + np.log(np.sum(weights * high))) / side


def well(mass2, gamma, sextic=0):
    return lambda square: mass2 / 2 * square + gamma / 24 * square**2 + sextic / 720 * square**3


def length2(phi):
    return np.sum(phi**2, axis=0)


def run(size, action, components=1, boundary="periodic", **sections):
    lattice = {"size": size, "components": components, "boundary": boundary}
    return {"lattice": lattice, "action": action} | sections


def twisted(side, mass2, angle):
    k = (2 * np.pi * np.arange(side) + angle) / side
    return np.mean(np.log((mass2 + 4 * np.sin(k / 2) ** 2) / (2 * np.pi)))


DEEP = {"mass2": -6, "gamma": 9, "stiffness": 4}
TRIPLE = {"gamma": -108, "sextic": 720, "stiffness": 25}
COLD_WAVE = {"mass2": 1, "gamma": 24, "stiffness": -4, "lambda": 1, "temperature": 0.002}
COLD_SPIRAL = COLD_WAVE | {"stiffness": -6}
THIRDS = np.tile(2 * np.pi / 3 * np.arange(3), (3, 1))
POTTS = [{"powers": [3, 0], "coefficient": -0.5}, {"powers": [1, 2], "coefficient": 1.5}]

# Each is a run, and a function that gives its free energy.
CASES = {
    "hopping": (
        run([10], {"kappa": 0.4, "quartic": 0.7, "temperature": 1.3, "field": 0.2}),
        lambda: ring(10, lambda s: 0.2 * s**2 + 0.7 * (s**4 - 2 * s**2) - 0.2 * s, 0.8, 1.3),
    ),
    "frozen sites": (
        run([10], {"kappa": 0.15, "quartic": 30}, replicas=24),
        lambda: ring(10, lambda s: 0.7 * s**2 + 30 * (s**4 - 2 * s**2), 0.3, reach=1.6),
    ),
    "spacing": (
        {"lattice": {"size": [8], "spacing": 0.5}, "action": {"mass2": -1, "gamma": 6}},
        lambda: ring(8, lambda x: well(-1, 6)(x**2) / 2, 2),
    ),
    "staggered": (
        run([9], {"mass2": 1, "gamma": 6, "stiffness": -1}),
        lambda: ring(9, lambda x: well(1, 6)(x**2), -1),
    ),
    "stripes": (
        run([12], {"mass2": -8, "gamma": 24, "stiffness": -2, "lambda": 1}),
        lambda: wide_ring(12, lambda x: well(-8, 24)(x**2), -2, 1),
    ),
    "cold stripes": (
        run([12], {"mass2": -3, "gamma": 24, "stiffness": -2, "lambda": 1, "temperature": 0.1}),
        lambda: wide_ring(12, lambda x: well(-30, 240)(x**2), -20, 10, reach=1.6, nodes=45),
    ),
    "stripes along two axes": (
        run([4, 4], COLD_WAVE),
        lambda: harmonic(COLD_WAVE, np.tile([1, 1, -1, -1], (1, 4, 1)), 8),
    ),
    "a spiral": (
        run([3, 3], COLD_SPIRAL, 2),
        lambda: harmonic(COLD_SPIRAL, np.array([np.cos(THIRDS), np.sin(THIRDS)]), 4),
    ),
    "broken, with lambda": (
        run([12], {"mass2": -10, "gamma": 24, "lambda": 1, "field": 0.03}),
        lambda: wide_ring(12, lambda x: well(-10, 24)(x**2) - 0.03 * x, 1, 1),
    ),
    "broken": (run([12], DEEP), lambda: ring(12, lambda x: well(-6, 9)(x**2), 4)),
    "broken, weak field": (
        run([12], DEEP | {"field": -0.02}),
        lambda: ring(12, lambda x: well(-6, 9)(x**2) + 0.02 * x, 4),
    ),
    "broken, opposed walls": (
        run([12], DEEP, boundary={"dirichlet": [0.8, -0.8]}),
        lambda: chain(12, 1, lambda phi, _: well(-6, 9)(length2(phi)), 4, [[0.8], [-0.8]]),
    ),
    "broken, N = 3": (
        run([4], DEEP | {"stiffness": 8}, 3, "neumann"),
        lambda: chain(4, 3, lambda phi, _: well(-6, 9)(length2(phi)), 8),
    ),
    "cubic, in a field": (
        run([6], DEEP | {"anisotropy": -3, "field": 0.05}, 2, "neumann"),
        lambda: chain(
            6, 2, lambda phi, _: well(-6, 9)(length2(phi)) - length2(phi**2) / 8 - 0.05 * phi[0], 4
        ),
    ),
    "three sectors": (
        run([6], {"mass2": -1, "gamma": 6, "stiffness": 3, "monomials": POTTS}, 2, "neumann"),
        lambda: chain(
            6, 2, lambda p, _: well(-1, 6)(length2(p)) - 0.5 * p[0] ** 3 + 1.5 * p[0] * p[1] ** 2, 3
        ),
    ),
    "vector walls": (
        run([6], {"mass2": -1, "gamma": 6}, 2, {"dirichlet": [[1, 0.5], [0, -1]]}),
        lambda: chain(6, 2, lambda phi, _: well(-1, 6)(length2(phi)), 1, [[1, 0.5], [0, -1]]),
    ),
    "coexisting phases": (
        run([12], TRIPLE | {"mass2": 9.97}),
        lambda: ring(12, lambda x: well(9.97, -108, 720)(x**2), 25, reach=3),
    ),
    "a phase in a higher minimum": (
        run([12], TRIPLE | {"mass2": 10.15}),
        lambda: ring(12, lambda x: well(10.15, -108, 720)(x**2), 25, reach=3),
    ),
    "tables": (
        run(
            [8],
            {"mass2": -1, "gamma": 6},
            boundary="neumann",
            couplings=[
                {"type": "expression", "target": "mass2", "value": "x^2 / 4"},
                {"type": "expression", "target": "field", "value": "0.2 * x"},
            ],
        ),
        lambda: chain(
            8, 1, lambda p, i: well(-1 + (i - 4) ** 2 / 4, 6)(p[0] ** 2) - 0.2 * (i - 4) * p[0]
        ),
    ),
    "links": (
        run([6], {"mass2": 0.3, "gamma": 0}, 2, couplings=[{"type": "twist", "angle": 2}]),
        lambda: twisted(6, 0.3, 2),
    ),
}

# Those of the simulator's own exact cases, to 2e-6.
_STORED = {
    "periodic": -0.615962,
    "antiperiodic": -0.6061868,
    "neumann": -0.6960584,
    "walls": -0.5535337,
    "tricritical": -0.4483395,
    "cubic": -1.1433644,
    "film": 0.4004364,
}
ROUNDING = 2e-6
_RUNS = json.loads((Path(__file__).parents[2] / "test/reference/exact.json").read_text())
CASES |= {
    name: ({key: _RUNS[name][key] for key in ("lattice", "action")}, lambda value=value: value)
    for name, value in _STORED.items()
}
