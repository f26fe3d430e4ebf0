"""Halos without a core, and halos from JSON and Lenstool files."""

import json

import numpy as np
import pytest
from program import arrays, phisweep

POINTS = [[1, 0], [-7.5, 3], [20, -31]]
# At z = 0.375 in this cosmology, Lenstool's own files have 800 kpc for 154.963032 arcseconds.
MODEL = """\
# The best model
runmode
\treference 3 3.586259 -30.400174
\tend
grille
\tnlentille 4
\tend
potentiel O1
\tprofil 81
\tx_centre -2.5   # arcsec
\ty_centre +1.5
\tellipticite 0.6
\tangle_pos 30.
\tcore_radius 10.000000
\tcore_radius_kpc 51.625216
\tcut_radius 200.000000
\tcut_radius_kpc 1032.504320
\tv_disp 1000.
\tz_lens 0.3750
\tend
limit O1
\tv_disp 1 600.0 1200.0 0.1
\tend
potentiel 17
\tprofil 81
\tx_centre 4
\ty_centre 0
\tcore_radius_kpc 0.000000
\tcut_radius_kpc 25.812608
\tv_disp 200
\tmag\t\t 20.02
\tz_lens 0.3750
\tend
potential 3
\tprofile 8
\tx_center -9
\tellipticity 0.8
\trcore 2
\tv_disp 100
\tend
potentiel 4
\tprofil 5
\ty_centre 12
\tellipticite 0.3
\tv_disp 100
\tend
cosmologie
\tH0 70.000000
\tomegaM 0.3
\tomegaX 0.7
\twX -1
\tend
fini
"""
PI_OVER_C2 = 648_000 / 299_792.458**2


def halo(profile, speed, centre, **more):
    b0 = (4 if profile == "sis" else 6) * PI_OVER_C2 * speed**2
    return {"profile": profile, "b0": b0, "centre": centre} | more


# The axis ratios of the first and the third are 1/2 and 1/3, and epot is (a - b)/(a + b).
HALOS = [
    halo("dpie", 1000, [-2.5, 1.5], epot=1 / 3, angle=30, rcore=10, rcut=200),
    halo("dpie", 200, [4, 0], rcore=0, rcut=5),
    halo("piemd", 100, [-9, 0], epot=1 / 2, rcore=2),
    halo("sis", 100, [0, 12], epot=0.1),
]


def lens(folder, halos, points=POINTS, status=0):
    (folder / "lens.json").write_text(json.dumps({"halos": halos, "points": points}))
    return phisweep("lens", folder / "lens.json", status=status)


def values(done):
    return np.array([list(point.values()) for point in json.loads(done.stdout)], float)


def test_a_halo_without_a_core(tmp_path):
    bare = {"profile": "dpie", "b0": 1, "rcore": 0, "rcut": 5}
    (found,) = json.loads(lens(tmp_path, [bare], [[1, 0]]).stdout)
    assert found["alpha_x"] == pytest.approx(6 - 26**0.5, rel=1e-13)
    assert found["kappa"] == pytest.approx((1 - 26**-0.5) / 2, rel=1e-13)
    for shape in (bare | {"epot": 0.4}, {"profile": "piemd", "b0": 1, "epot": 0.7, "angle": 20}):
        none, tiny = (values(lens(tmp_path, [shape | {"rcore": core}])) for core in (0, 1e-13))
        np.testing.assert_allclose(none, tiny, atol=1e-10)
    done = lens(tmp_path, [bare], [[0, 0]])
    assert json.loads(done.stdout)[0]["psi"] == 0
    assert "without a core" in done.stderr


SAVED = {
    "plain": MODEL.encode(),
    "windows": MODEL.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": MODEL.encode("utf-16"),
    "old mac": MODEL.replace("\n", "\r").encode(),
    "capitals and blanks": MODEL.upper().replace("\t", "  ").replace("\n", " \n\n").encode(),
    "no fini": MODEL.removesuffix("\nfini\n").encode(),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_lenstool_file_gives_its_halos(tmp_path, name):
    (tmp_path / "best.par").write_bytes(SAVED[name])
    done = lens(tmp_path, "best.par")
    np.testing.assert_allclose(values(done), values(lens(tmp_path, HALOS)), rtol=1e-5, atol=1e-6)
    assert done.stderr == ""


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("profil 5", "profil 12", "line 42: profil: is 12"),
        ("v_disp 200", "v_disp 200,5", "line 30: v_disp: expected a number"),
        ("v_disp 200", "vdisp 200", 'Did you mean "v_disp"'),
        ("\tv_disp 200\n", "", "line 24: potentiel: has no v_disp"),
        ("20.02\n\tz_lens 0.3750", "20.02\n\tz_lens 1.05", "one plane"),
        ("0.3750\n\tend\npotential", "0.3750\npotential", 'no "end"'),
        ("potentiel 4", "potentail 4", "holds a v_disp"),
        ("potentiel 4", "fini\npotentiel 4", "comes after the fini"),
        ("51.625216", "80", "but core_radius is 10"),
        ("cosmologie", "champ", "needs a cosmologie"),
        ("fini", "potfile\n\tfilein 3 galaxies.cat\n\tend", "best.par"),
    ],
)
def test_what_a_lenstool_file_cannot_mean_is_refused(tmp_path, old, new, words):
    (tmp_path / "model.par").write_text(MODEL.replace(old, new))
    assert words in lens(tmp_path, "model.par", status=2).stderr


def test_what_has_no_effect_is_said(tmp_path):
    (tmp_path / "model.par").write_text(MODEL.replace("rcore 2", "rcore 2\nrcut 50"))
    assert "profile 8 has no cut radius" in lens(tmp_path, "model.par").stderr


def test_a_run_from_a_file_of_halos_is_that_of_their_list(tmp_path):
    def run(halos, out, status=0):
        content = {
            "lattice": {"size": [4, 4], "spacing": 0.7},
            "action": {"mass2": 1, "gamma": 6},
            "couplings": [{"type": "lens", "target": "mass2", "quantity": "kappa", "halos": halos}],
            "observables": [{"type": "lensing", "halos": halos}],
            "schedule": {"thermalisation": 0, "measurements": 3},
        }
        (tmp_path / "run.json").write_text(json.dumps(content))
        return phisweep("run", tmp_path / "run.json", "--out", tmp_path / out, status=status)

    run(HALOS, "listed")
    for number, content in enumerate([HALOS, {"halos": HALOS, "points": POINTS}]):
        (tmp_path / "halos.json").write_text(json.dumps(content))
        run("halos.json", f"named{number}")
        assert arrays(tmp_path / f"named{number}") == arrays(tmp_path / "listed")
    (tmp_path / "halos.json").write_text(json.dumps(HALOS * 100))
    assert "other halos" in run("halos.json", "named0", status=2).stderr
    run("halos.json", "many")
    assert "no such file" in run("absent.par", "absent", status=2).stderr
