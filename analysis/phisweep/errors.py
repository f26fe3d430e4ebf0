"""What can go wrong, and the exit status that goes with it."""


class PhisweepError(Exception):
    """The simulator or an analysis failed."""

    exit_status = 1


class InputError(PhisweepError, ValueError):
    """A run file, a folder or a request cannot be used."""

    exit_status = 2


class OverlapError(InputError):
    """The samples say too little about the couplings that were asked for."""


class OnePeakError(InputError):
    """A distribution has no second peak, so it shows no first-order transition."""


class NoPassageError(OverlapError):
    """There are two phases, but no chain passes between them, so their weights are unknown."""

    def __init__(self, side: int, variable: str, peaks: tuple[float, float]) -> None:
        super().__init__(side, variable, peaks)
        self.side, self.variable, self.peaks = side, variable, peaks

    def __str__(self) -> str:
        return (
            f"at L = {self.side} {self.variable} has peaks at {self.peaks[0]:.4g} and "
            f"{self.peaks[1]:.4g}, but no chain passes between them, so their weights are unknown; "
            'give "multicanonical" a range that holds both'
        )


class StoppedError(PhisweepError):
    """The simulator stopped early; the same call resumes it."""

    exit_status = 75
