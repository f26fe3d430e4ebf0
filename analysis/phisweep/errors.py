"""What can go wrong, and the exit status that goes with it."""


class PhisweepError(Exception):
    """The simulator or an analysis failed."""

    exit_status = 1


class InputError(PhisweepError, ValueError):
    """A run file, a folder or a request cannot be used."""

    exit_status = 2


class OverlapError(InputError):
    """The samples say too little about the couplings that were asked for."""


class StoppedError(PhisweepError):
    """The simulator stopped early; the same call resumes it."""

    exit_status = 75
