"""Fields as VTK image data, for ParaView and VisIt."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..aliases import Array
from ..errors import InputError
from ..files import replacing
from ..point import Point
from ..results import Results

_HEAD = """<?xml version="1.0"?>
<VTKFile type="ImageData" version="1.0" byte_order="LittleEndian" header_type="UInt64">
<ImageData WholeExtent="{extent}" Origin="0 0 0" Spacing="{h:.15g} {h:.15g} {h:.15g}">
<Piece Extent="{extent}">
<PointData Scalars="phi">
<DataArray type="Float{bits}" Name="phi" NumberOfComponents="{components}" format="appended" \
offset="0"/>
</PointData>
</Piece>
</ImageData>
<AppendedData encoding="raw">
_"""
_TAIL = "\n</AppendedData>\n</VTKFile>\n"


def _write_image(path: Path, field: Array, spacing: float) -> None:
    """`field` has the shape (N, ..., Lx), with up to three sides."""
    sides = [*field.shape[:0:-1], 1, 1][:3]
    extent = " ".join(f"0 {side - 1}" for side in sides)
    head = _HEAD.format(extent=extent, h=spacing, bits=8 * field.itemsize, components=len(field))
    with replacing(path) as scratch, scratch.open("wb") as file:
        file.write(head.encode() + field.nbytes.to_bytes(8, "little"))
        sites = np.moveaxis(field, 0, -1)
        for layer in sites if field.ndim == 4 else [sites]:
            file.write(layer.astype(field.dtype.newbyteorder("<")).tobytes())
        file.write(_TAIL.encode())


def _fields(point: Point) -> Iterator[tuple[str, Array]]:
    if point.has("field"):
        for replica, field in enumerate(point.rows("field")):
            yield f"field_replica{replica}", field
    if point.has("snapshots"):
        for sample, fields in enumerate(point.rows("snapshots")):
            for replica, field in enumerate(fields):
                yield f"snapshot_replica{replica}_{sample}", field


def write(results: Results, folder: Path) -> Path:
    if not any(point.has("field") or point.has("snapshots") for point in results):
        raise InputError(f'{results.folder} has no fields; they need "save_field" or "snapshots"')
    folder /= "vtk"
    for point in results:
        for name, field in _fields(point):
            if len(point.size) < 4:
                _write_image(folder / point.id / f"{name}.vti", field, point.spacing)
                continue
            for w in range(point.size[3]):
                _write_image(folder / point.id / f"{name}_w{w}.vti", field[:, w], point.spacing)
    return folder
