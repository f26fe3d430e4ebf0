import numpy as np
import phisweep
import pytest
from conftest import shown
from made_up import point_with
from phisweep import InputError


def film(folder, phi, walls, **sections):
    """`phi` has the shape (components, slices), and gets a little noise."""
    noisy = phi.ravel() + 0.002 * np.random.default_rng(1).normal(size=(200, 16, phi.size))
    others = np.ones((200, 16, phi.shape[1]))
    lattice = {"size": [4, 4, phi.shape[1]], "components": len(phi)}
    return point_with(
        folder,
        {"profile_phi": noisy, "profile_phi2": others, "profile_energy": 2 * others},
        lattice=lattice | {"boundary": ["periodic", "periodic", {"dirichlet": walls}]},
        observables=[{"type": "profile", "axis": "z"}],
        **sections,
    )


Z = np.arange(1, 65) + 0.7
DECAY = 0.8 * Z**-0.518 * (1 - 3 * (Z / 65) ** 3)


@pytest.mark.parametrize(
    ("phi", "walls"),
    [
        (np.array([[*DECAY[:32], *-DECAY[31::-1]]]), [1, -1]),
        (np.array([np.zeros(64), -DECAY[::-1]]), [0.1, [0, -2]]),
    ],
)
def test_the_decay_from_a_wall(tmp_path, phi, walls):
    point = film(tmp_path, phi, walls)
    np.testing.assert_allclose([each.mean for each in phisweep.profile(point).phi], phi, atol=2e-4)
    found = phisweep.fit_wall_decay(point)
    assert found.exponent.error < 0.002
    assert shown(found).cells["exponent"] == str(found.exponent)
    for name, exact in {"exponent": 0.518, "offset": 0.7, "far_wall": -3}.items():
        assert found.fit[name].mean == pytest.approx(exact, abs=4 * found.fit[name].error)


def test_films_that_have_no_such_decay(tmp_path):
    with pytest.raises(InputError, match="no wall along z"):
        phisweep.fit_wall_decay(film(tmp_path, DECAY[None], [0, 0]))
    with pytest.raises(InputError, match="five distances"):
        phisweep.fit_wall_decay(film(tmp_path, DECAY[None, :16], [1, 1]))
    with pytest.raises(InputError, match="not in equilibrium"):
        phisweep.fit_wall_decay(film(tmp_path, DECAY[None], [1, 1], ramp={"mass2": [1, 0]}))
