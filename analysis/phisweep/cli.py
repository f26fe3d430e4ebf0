"""The `phisweep-analyse` command line."""

import argparse
import contextlib
import math
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .errors import PhisweepError, StoppedError


def _number(text: str) -> float:
    with contextlib.suppress(ValueError):
        if math.isfinite(number := float(text)):
            return number
    raise argparse.ArgumentTypeError(f"{text!r} is not a number")


def _assignment(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"write {text!r} as KEY=VALUE")
    return key, value


def _coupling(text: str) -> tuple[str, float]:
    key, value = _assignment(text)
    return key, _number(value)


def _repeatable(
    command: argparse.ArgumentParser, flag: str, metavar: str, text: str, kind: Any = str
) -> None:
    command.add_argument(flag, type=kind, action="append", default=[], metavar=metavar, help=text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="phisweep-analyse", description="Reports, fits and exports of phisweep's results."
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def on_results(name: str, job: str, out: str = "DIR/analysis") -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=job, description=job[0].upper() + job[1:] + ".")
        command.add_argument("folder", type=Path, metavar="DIR", help="a results folder")
        where = "use only the points with this parameter or id; may be repeated"
        _repeatable(command, "--where", "KEY=VALUE", where, _assignment)
        command.add_argument("--out", type=Path, metavar="DIR", help=f"where to write ({out})")
        return command

    def on_run_file(name: str, job: str, out: str = "results/RUN") -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=job, description=job.capitalize() + ".")
        command.add_argument("run_file", type=Path, metavar="RUN.json")
        command.add_argument("--out", type=Path, metavar="DIR", help=f"the folder ({out})")
        command.add_argument("--device", choices=["auto", "cpu", "gpu"], default="auto")
        command.add_argument("--threads", type=int, metavar="N", help="CPU threads (all)")
        _repeatable(command, "--set", "PATH=VALUE", "change the run file")
        command.add_argument(
            "--time-limit", type=_number, metavar="S", help="stop after that time, ready to resume"
        )
        command.add_argument("--quiet", action="store_true", help="show no progress")
        return command

    report = on_results("report", "write report.html and its figures", "DIR")
    _repeatable(report, "--point", "ID", "show this point in detail")

    job = "find phase boundaries along one coupling, for each point of a run file"
    critical = on_run_file("critical", job)
    diagram = on_run_file("phase-diagram", "find and draw the phase diagram of a scanned coupling")
    for command in (critical, diagram):
        command.add_argument("--along", metavar="KEY", help="the coupling to find (mass2 or kappa)")
        command.add_argument(
            "--between",
            type=_number,
            nargs=2,
            metavar=("LOW", "HIGH"),
            required=command is diagram,
            help="find all boundaries in this range",
        )
    diagram.add_argument("--compare", type=Path, metavar="FILE.csv", help="other values to show")

    job = "give -ln(Z)/V for each point of a run file"
    on_run_file("free-energy", job, "results/RUN-free-energy")

    first_order = on_results("first-order", "find where two phases coexist, and their interface")
    first_order.add_argument("--along", metavar="KEY", help="the coupling (the scanned one)")
    first_order.add_argument("--variable", metavar="COLUMN", help="what tells the phases apart")
    first_order.add_argument(
        "--ratio", type=_number, default=1, metavar="Q", help="of the upper peak's weight (1)"
    )

    reweight = on_results("reweight", "give results at couplings that were not simulated")
    _repeatable(reweight, "--to", "KEY=VALUE", "a coupling's new value; may be repeated", _coupling)
    reweight.add_argument("--along", metavar="KEY", help="give curves in this coupling")

    scaling = on_results("scaling", "find crossings, the critical coupling and exponents")
    scaling.add_argument("--along", metavar="KEY", help="the coupling (the scanned one)")
    scaling.add_argument(
        "--omega-error", type=_number, metavar="E", help="the width of omega's prior (omega/4)"
    )
    for command in (critical, diagram, scaling):
        command.add_argument(
            "--omega", type=_number, help="the leading correction's exponent (by dimension)"
        )

    tau = on_results("tau", "fit autocorrelation and relaxation times to L^z")
    rates = on_results("rates", "fit the decay of C(k, t), and its rate against L to give z")
    rates.add_argument("--eta", type=_number, help="eta, to give z from rate x susceptibility")
    ramp = on_results("ramp", "give free energies and Kibble-Zurek exponents from ramps")
    ramp.add_argument(
        "--at", type=_number, metavar="VALUE", help="the ramped key's critical value (its last)"
    )
    for command in (tau, ramp):
        command.add_argument("--column", default="m2", help="the column of the series (m2)")
    for command in (scaling, tau, rates, first_order):
        command.add_argument(
            "--min-size", type=int, default=0, metavar="L", help="leave out smaller lattices"
        )

    on_results("phases", "name the phase of each point, with the evidence")
    mass = on_results("mass", "fit a cosh, or a damped wave, to the correlation of slices")
    mass.add_argument("--axis", choices=list("xyzw"), help="the axis (the longest)")
    mass.add_argument("--connected", action="store_true", help="for an ordered phase")
    quench = on_results("quench", "fit the growth of domains to a power of time")
    profile = on_results("profile", "draw profiles, and fit the decay of order from a wall")
    for command, kind, unit in (
        (mass, int, "distances"),
        (quench, _number, "steps, or under dynamics the times,"),
        (profile, int, "distances from the wall"),
    ):
        command.add_argument(
            "--fit", type=kind, nargs=2, metavar=("FIRST", "LAST"), help=f"the {unit} to fit"
        )

    export = on_results("export", "write the data for other tools", "DIR/export")
    export.add_argument("format", choices=["csv", "hdf5", "pyerrors", "vtk"])
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    from . import commands

    try:
        getattr(commands, options.command.replace("-", "_"))(options)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except PhisweepError as error:
        print(f"error: {error}", file=sys.stderr)
        return error.exit_status
    except OSError as error:
        print(f"error: {error}", file=sys.stderr)
        misplaced = FileExistsError | NotADirectoryError | IsADirectoryError
        return 2 if isinstance(error, misplaced) else 1
    except KeyboardInterrupt:
        print("stopped; the same command goes on from here", file=sys.stderr)
        return StoppedError.exit_status
    return 0
