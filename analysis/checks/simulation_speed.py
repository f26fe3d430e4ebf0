"""Times phisweep.Simulation against the command. docs/performance.md has the figures.

Usage: python analysis/checks/simulation_speed.py [DEVICE]
"""

import statistics
import sys
import tempfile
import time
from collections.abc import Callable

import phisweep
from phisweep.aliases import Json

STIFF = {
    "action": {"mass2": -0.79, "gamma": 24, "lambda": 1},
    "update": {"overrelaxation": 9},
    "save_field": False,
}
CHAINS = [(8, [32, 32]), (8, [32] * 3), (200, [32] * 3), (8, [96] * 3)]
CRITICAL = {"lattice": {"size": [32, 32]}, "action": {"mass2": -1.27, "gamma": 6}}
FIELDS = 100_000


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def command_seconds(run: Json, device: str, thousands: int) -> float:
    """With a row every 1,000 steps, so that it does little but step."""
    schedule = {"thermalisation": 0, "interval": 1000, "measurements": thousands}
    with tempfile.TemporaryDirectory() as out:
        return seconds(
            lambda: phisweep.run(run | {"schedule": schedule}, out, device=device, quiet=True)
        )


def time_steps(replicas: int, size: list[int], device: str) -> None:
    run = STIFF | {"lattice": {"size": size}, "replicas": replicas}
    simulation = phisweep.Simulation(run, device)

    def steps(calls: int, n: int) -> None:
        for _ in range(calls):
            simulation.step(n)
        len(simulation.field)  # That waits for the last of them.

    steps(1, 1000)
    together = statistics.median(seconds(lambda: steps(10, 1000)) for _ in range(3)) / 10
    apart = seconds(lambda: steps(3000, 1)) / 3
    looking = seconds(lambda: [steps(1, 1) for _ in range(1000)])
    more = max(round(6 / together), 1)
    command = (command_seconds(run, device, 1 + more) - command_seconds(run, device, 1)) / more
    print(
        f"{replicas} of {size}: a step takes {1e3 * command:.1f} us in the command, "
        f"{1e3 * together:.1f} in step(1000), {1e3 * apart:.1f} in step(1), "
        f"and {1e3 * looking:.1f} with a snapshot after each"
    )


def time_samples(replicas: int, device: str) -> None:
    start = time.perf_counter()
    simulation = phisweep.Simulation(CRITICAL | {"replicas": replicas}, device)
    fields = sum(map(len, simulation.samples(FIELDS)))
    print(
        f"{fields} fields from {replicas} replicas, {simulation.spacing} steps apart: "
        f"{time.perf_counter() - start:.2f} s in all"
    )


if __name__ == "__main__":
    chosen = sys.argv[1] if len(sys.argv) > 1 else "auto"
    for count in (1000, 100, 8):
        time_samples(count, chosen)
    for count, sides in CHAINS:
        time_steps(count, sides, chosen)
