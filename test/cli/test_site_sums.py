"""The back end's sums for observables of psi, against NumPy's on the same fields."""

import json

import numpy as np
import pytest
from program import load

RADIUS, STIFFNESS, LAMBDA = 4.2, 0.8, 0.3
BASE = {
    "lattice": {"size": [4, 4], "components": 2},
    "action": {"mass2": -0.5, "gamma": 6, "stiffness": STIFFNESS, "lambda": LAMBDA},
    "replicas": 2,
    "update": {"step": 1},
    "schedule": {"thermalisation": 2, "measurements": 3, "interval": 1},
    "observables": [
        "snapshots",
        "helicity",
        "angular_momentum",
        {"type": "vortices", "radius": RADIUS},
    ],
}


def energy_density(psi, twisted_axis, angle):
    """The terms of H/V that change when all links along one axis are turned."""
    gradient2, laplacian = 0, 0
    for axis in range(psi.ndim):
        link = np.exp(-1j * angle) if axis == twisted_axis else 1
        ahead, behind = link * np.roll(psi, -1, axis), np.roll(psi, 1, axis) / link
        gradient2 += abs(ahead - psi) ** 2
        laplacian += ahead + behind - 2 * psi
    return np.mean(STIFFNESS / 2 * gradient2 + LAMBDA / 2 * abs(laplacian) ** 2)


def charges(psi, one, other):
    corners = [psi, np.roll(psi, -1, one), np.roll(psi, (-1, -1), (one, other))]
    corners.append(np.roll(psi, -1, other))
    return np.round(sum(np.angle(corners[n] / corners[n - 1]) for n in range(4)) / (2 * np.pi))


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("size", [[13, 70], [40, 3], [9, 7, 35], [6, 11, 3, 4]])
def test_each_row_is_that_of_its_snapshot(run, size, version):
    (point,) = run(f"size={json.dumps(size)}", f"chain_version={version}")
    fields = load(point, "snapshots").astype(float)
    for row, (real, imaginary) in zip(load(point).flat, np.concatenate(fields), strict=True):
        psi = (real + 1j * imaginary).T
        for axis, name in enumerate("xyzw"[: psi.ndim]):
            step = 1e-3
            below, at, above = (energy_density(psi, axis, n * step) for n in (-1, 0, 1))
            slope, curvature = (above - below) / (2 * step), (above - 2 * at + below) / step**2
            assert row[f"twist_slope_{name}"] == pytest.approx(slope, abs=1e-5)
            assert row[f"twist_curvature_{name}"] == pytest.approx(curvature, abs=1e-5)

        x, y = (np.indices(size)[axis] - size[axis] // 2 for axis in (0, 1))
        d_x, d_y = ((np.roll(psi, -1, axis) - np.roll(psi, 1, axis)) / 2 for axis in (0, 1))
        turned = (psi.conj() * (x * d_y - y * d_x)).imag.sum() / 2
        assert row["angular_momentum"] == pytest.approx(turned, rel=1e-9)

        inside = np.hypot(x + 0.5, y + 0.5) <= RADIUS
        planes = [charges(psi, a, b)[inside] for b in range(psi.ndim) for a in range(b)]
        assert row["vortex_density"] == pytest.approx(np.abs(planes).mean(), rel=1e-12)
        assert row["vortex_charge"] == pytest.approx(planes[0].sum() / np.prod(size[2:]))
