"""The device under test, and small runs."""

import os

import phisweep

DEVICE = os.environ.get("PHISWEEP_DEVICE", "cpu")
BASE = {
    "lattice": {"size": [6, 5]},
    "action": {"mass2": -0.3, "gamma": 3},
    "replicas": 3,
    "schedule": {"measurements": 40},
}


def simulation(changes=(), **options):
    return phisweep.Simulation(BASE, DEVICE, overrides=changes, **options)


def command(folder, changes=()):
    results = phisweep.run(BASE, folder, overrides=changes, device=DEVICE, threads=1, quiet=True)
    return results.points[0]
