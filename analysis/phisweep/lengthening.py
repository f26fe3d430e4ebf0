"""Runs that prove too short for their slowest mode are made again, longer."""

import math
from collections.abc import Sequence

from .aliases import Json
from .point import Point

# The simulator's warnings that a longer run can lift, and the length in tau that lifts them.
SHORT_RUN_CODES = {"short series", "replicas disagree", "not thermalised"}
LEAST_TAUS = 50
MARGIN = 1.4  # A short series understates its tau.
MOST_FACTOR = 32
LEAST_REPLICAS = 4


def lengthened(settings: Json, factor: int) -> Json:
    """With as many rows, further apart. Half the replicas pay for some of a large factor."""
    schedule, replicas = settings["schedule"], settings["replicas"]
    keys = ("interval", "steps", "thermalisation", "max_thermalisation")
    longer = {key: factor * schedule[key] for key in keys if isinstance(schedule.get(key), int)}
    if factor >= 4 and replicas >= 2 * LEAST_REPLICAS:
        replicas //= 2
    return settings | {"schedule": schedule | longer, "replicas": replicas}


def shortfall(points: Sequence[Point]) -> float:
    """The length that the slowest point needs, over the one that it has."""
    return LEAST_TAUS * max(x.slowest_tau / int(x.summary["measurements"]) for x in points)


def factor_for(need: float) -> int:
    """The factor to lengthen a run file's schedule by, if it seems `need` times too short."""
    return 1 if need <= 1 else min(math.ceil(MARGIN * need), MOST_FACTOR)


def are_short(points: Sequence[Point]) -> bool:
    return any(each.warning_codes & SHORT_RUN_CODES for each in points)
