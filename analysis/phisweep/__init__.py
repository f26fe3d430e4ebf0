"""Runs phisweep, and turns its results into numbers with errors, figures and reports."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .coarsening import fit_growth as fit_growth
    from .critical_line import critical as critical
    from .curve import Curve as Curve
    from .dynamics import relaxation as relaxation
    from .dynamics import relaxation_against_size as relaxation_against_size
    from .dynamics import tau_against_size as tau_against_size
    from .errors import InputError as InputError
    from .errors import NoPassageError as NoPassageError
    from .errors import OnePeakError as OnePeakError
    from .errors import OverlapError as OverlapError
    from .errors import PhisweepError as PhisweepError
    from .errors import StoppedError as StoppedError
    from .estimate import Estimate as Estimate
    from .exports import export as export
    from .field import Field as Field
    from .finite_size import Scaling as Scaling
    from .first_order import coexistence as coexistence
    from .first_order import extrapolate as extrapolate
    from .free_energies import free_energy as free_energy
    from .masses import fit_mass as fit_mass
    from .masses import fit_pole_pair as fit_pole_pair
    from .masses import free_mass as free_mass
    from .masses import free_pole as free_pole
    from .measurements import Measurements as Measurements
    from .model import Model as Model
    from .model import action as action
    from .model import force as force
    from .modes import mode_correlations as mode_correlations
    from .phase_diagrams import phase_diagram as phase_diagram
    from .phases import phase_of as phase_of
    from .point import Point as Point
    from .profiles import fit_wall_decay as fit_wall_decay
    from .profiles import profile as profile
    from .ramps import jarzynski as jarzynski
    from .ramps import kibble_zurek as kibble_zurek
    from .ramps import ramp_means as ramp_means
    from .rates import decay_rates as decay_rates
    from .rates import dynamic_exponent as dynamic_exponent
    from .report_page import report as report
    from .results import Results as Results
    from .results import load as load
    from .reweighting import Reweighting as Reweighting
    from .sample_check import check_samples as check_samples
    from .simulation import Simulation as Simulation
    from .simulator import run as run

# Each name is imported on first use, since SciPy, xarray and Matplotlib take seconds to load.
_MODULES = {
    "coarsening": ["fit_growth"],
    "critical_line": ["critical"],
    "curve": ["Curve"],
    "dynamics": ["relaxation", "relaxation_against_size", "tau_against_size"],
    "errors": [
        "InputError",
        "NoPassageError",
        "OnePeakError",
        "OverlapError",
        "PhisweepError",
        "StoppedError",
    ],
    "estimate": ["Estimate"],
    "exports": ["export"],
    "field": ["Field"],
    "finite_size": ["Scaling"],
    "first_order": ["coexistence", "extrapolate"],
    "free_energies": ["free_energy"],
    "masses": ["fit_mass", "fit_pole_pair", "free_mass", "free_pole"],
    "measurements": ["Measurements"],
    "model": ["Model", "action", "force"],
    "modes": ["mode_correlations"],
    "phase_diagrams": ["phase_diagram"],
    "phases": ["phase_of"],
    "point": ["Point"],
    "profiles": ["fit_wall_decay", "profile"],
    "ramps": ["jarzynski", "kibble_zurek", "ramp_means"],
    "rates": ["decay_rates", "dynamic_exponent"],
    "report_page": ["report"],
    "results": ["Results", "load"],
    "reweighting": ["Reweighting"],
    "sample_check": ["check_samples"],
    "simulation": ["Simulation"],
    "simulator": ["run"],
}
__all__ = sorted(name for names in _MODULES.values() for name in names)


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(importlib.import_module(f".{module}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
