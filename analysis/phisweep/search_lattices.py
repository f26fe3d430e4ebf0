"""The lattices of a search: ever larger ones of one shape, or ever wider films of one thickness."""

import math
from collections.abc import Sequence

from .action_keys import flattened
from .aliases import Json
from .boundaries import Boundary, read_boundaries
from .errors import InputError

USUAL_SIDES = sorted(side * 2**power for side in (4, 6) for power in range(28))


def boundaries_of(settings: Json) -> tuple[Boundary, ...]:
    lattice = settings["lattice"]
    return read_boundaries(lattice.get("boundary", "periodic"), len(lattice["size"]))


def open_axes(settings: Json) -> list[int]:
    """Those without walls. Their number is the dimension of a search's transitions."""
    return [axis for axis, each in enumerate(boundaries_of(settings)) if not each.is_wall]


def film_axes(settings: Json) -> list[int]:
    """Those with walls, if two or more others are at least twice as long; and else none."""
    size, along = settings["lattice"]["size"], open_axes(settings)
    across = [axis for axis in range(len(size)) if axis not in along]
    thin = len(along) >= 2 and all(2 * size[a] <= size[b] for a in across for b in along)
    return across if thin else []


def with_walls_only_across(axes: Sequence[int], settings: Json) -> Json:
    """The others become periodic: a boundary that recedes as the lattice grows moves no phase."""
    lattice = dict(settings["lattice"])
    given = lattice.pop("boundary", "periodic")
    if axes:
        each = given if isinstance(given, list) else [given] * len(lattice["size"])
        lattice["boundary"] = [x if axis in axes else "periodic" for axis, x in enumerate(each)]
    return settings | {"lattice": lattice}


def _smaller_lattices(settings: Json) -> list[Json]:
    """Lattices of this shape, up to this size. Sides below 8 are used only if there are too few."""
    size, across = settings["lattice"]["size"], film_axes(settings)
    growing = [each for axis, each in enumerate(size) if axis not in across]
    least = max([4, *(size[axis] for axis in across)])
    sides = [
        side
        for side in USUAL_SIDES
        if 1.2 * side <= max(size)
        and all(x * side % max(size) == 0 and x * side >= least * max(size) for x in growing)
    ]
    sizes = [
        [each if axis in across else each * side // max(size) for axis, each in enumerate(size)]
        for side in sides[-max(3, sum(side >= 8 for side in sides)) :]
    ]
    return [settings | {"lattice": settings["lattice"] | {"size": x}} for x in sizes] + [settings]


def _shape(settings: Json) -> object:
    size, across = settings["lattice"]["size"], film_axes(settings)
    unit = math.gcd(*(each for axis, each in enumerate(size) if axis not in across))
    sides = [each if axis in across else each // unit for axis, each in enumerate(size)]
    return sides, across, boundaries_of(settings), settings["lattice"]["components"]


def ladders(points: Sequence[Json]) -> list[list[Json]]:
    """For each model and shape, the settings of each size, smallest first."""
    groups: dict[str, list[Json]] = {}
    for settings in points:
        couplings = sorted((key, float(x)) for key, x in flattened(settings["action"]).items())
        powers = [each["powers"] for each in settings["action"].get("monomials", [])]
        groups.setdefault(repr((couplings, powers, _shape(settings))), []).append(settings)
    found = []
    for given in groups.values():
        given.sort(key=lambda settings: settings["lattice"]["size"])
        if len({max(settings["lattice"]["size"]) for settings in given}) < len(given):
            raise InputError("two points have the same lattice and couplings; scan only those")
        sizes = given if len(given) > 1 else _smaller_lattices(given[0])
        if len(sizes) < 3:
            raise InputError(
                "the search needs three lattices of one thickness; make the film wider, or scan "
                "three widths of twice its thickness or more"
                if film_axes(given[0])
                else "the search needs three lattices of one shape; give one size of 8 or more, "
                "or scan three sizes or more"
            )
        found.append(sizes)
    return found
