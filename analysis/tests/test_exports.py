import json

import h5py
import numpy as np
import pandas as pd
import phisweep
import pyerrors
import pytest
from phisweep.autocorrelation import autocorrelation
from phisweep.tables import write_csv
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkIOXML import vtkXMLImageDataReader


def test_csv(grid, tmp_path, analyse):
    analyse("export", grid.folder, "csv", "--out", tmp_path)
    point = grid.point(gamma=12, lambda_=0.5)
    table = pd.read_csv(tmp_path / "csv/results.csv")
    own = table[(table.gamma == 12) & (table["lambda"] == 0.5)]
    masses = own[own.result == "effective_mass_x"][["mean", "error", "tau"]]
    np.testing.assert_allclose(masses.T, point["effective_mass_x"], rtol=1e-11)
    series = pd.read_csv(tmp_path / f"csv/series/{point.id}.csv")
    m = series.pivot(index="step", columns="replica", values="m_1")
    np.testing.assert_allclose(m, point.column("m")[..., 1], atol=1e-15)


def test_text_in_a_csv_is_no_formula(tmp_path):
    write_csv(tmp_path / "table.csv", ["text", "number"], [["=1+1", -1.5], ['a,"b', np.nan]])
    table = pd.read_csv(tmp_path / "table.csv")
    assert table.text.tolist() == ["'=1+1", 'a,"b']
    np.testing.assert_array_equal(table.number, [-1.5, np.nan])


def test_hdf5(grid, tmp_path):
    with h5py.File(phisweep.export(grid.folder, "hdf5", tmp_path)) as file:
        assert json.loads(file.attrs["run_file"])["scan"]["gamma"] == [6, 12, 24]
        for point, group in zip(grid, file["points"].values(), strict=True):
            assert group.attrs["gamma"] == point.couplings["gamma"]
            assert list(group.attrs["warnings"]) == point.warnings
            assert group["summary/binder"]["error"] == point["binder"].error
            np.testing.assert_array_equal(group["summary/m"]["tau"], point["m"].tau)
            np.testing.assert_array_equal(group["series/m"], point.column("m"))
            np.testing.assert_array_equal(group["field"], point.field)


def test_pyerrors_reads_each_replica(grid, tmp_path):
    point, folder = grid.points[3], phisweep.export(grid, "pyerrors", tmp_path)
    path = folder / f"{point.id}.json.gz"
    read = pyerrors.input.json.load_json_dict(str(path), verbose=False)["correlation_x"][2]
    name = f"{point.id}|r3"
    values = read.r_values[name] + read.deltas[name]
    np.testing.assert_allclose(values, point.column("correlation_x")[:, 3, 2], atol=1e-14)


def test_pyerrors_agrees_with_the_summary(simulate, tmp_path):
    """On one replica, since pyerrors centres each on its own mean, and the summary does not."""
    results = simulate(update={"hits": 1}, schedule={"measurements": 10000}, replicas=1)
    point, folder = results.point(), phisweep.export(results, "pyerrors", tmp_path)
    read = pyerrors.input.json.load_json_dict(str(folder / "point"), verbose=False)
    assert read["m"][0].value == pytest.approx(point["m"].mean[0])
    lowest = (read["lowest_mode_x"] + read["lowest_mode_y"]) / 2
    read["binder"] = read["m4"] / read["m2"] ** 2
    read["xi"] = np.sqrt(16 * read["m2"] / lowest - 1) / np.sqrt(2)
    for name in ("phi2", "m2", "binder", "xi"):
        read[name].gamma_method()
        assert read[name].value == pytest.approx(point[name].mean, rel=1e-10)
        assert read[name].dvalue == pytest.approx(point[name].error, rel=0.005)
        assert read[name].e_tauint["point"] == pytest.approx(point[name].tau, rel=0.01)
    own = autocorrelation(point.column("m2"))
    assert own.tau == pytest.approx(read["m2"].e_tauint["point"], rel=1e-3)
    assert own.tau_error == pytest.approx(read["m2"].e_dtauint["point"], rel=0.02)


@pytest.mark.parametrize(
    ("size", "components", "precision"),
    [
        ([5], 1, "float32"),
        ([4, 3], 5, "float64"),
        ([4, 3, 2], 3, "float32"),
        ([4, 3, 2, 2], 2, "float32"),
    ],
)
def test_vtk(simulate, tmp_path, size, components, precision):
    lattice = {"size": size, "components": components, "spacing": 0.3}
    results = simulate(lattice=lattice, precision=precision, schedule={"measurements": 2})
    name, field = "field_replica1", results.point().field[1]
    if len(size) == 4:
        name, field = f"{name}_w1", field.isel(w=1)
    reader = vtkXMLImageDataReader()
    reader.SetFileName(str(phisweep.export(results, "vtk", tmp_path) / "point" / f"{name}.vti"))
    reader.Update()
    image = reader.GetOutput()
    assert image.GetSpacing() == (0.3, 0.3, 0.3)
    assert image.GetDimensions() == (*size, 1, 1)[:3]
    values = vtk_to_numpy(image.GetPointData().GetArray("phi")).reshape(-1, components)
    for site in np.ndindex(*size[:3]):
        stored = field.isel(dict(zip("xyz", site, strict=False)))
        np.testing.assert_array_equal(values[image.ComputePointId((*site, 0, 0)[:3])], stored)


def test_vtk_needs_fields(simulate, analyse):
    assert "no fields" in analyse("export", simulate(save_field=False).folder, "vtk", status=2).err
