"""What a Simulation has measured: the series, and its results with their errors."""

from collections.abc import Iterator, Mapping

import numpy as np

from .aliases import Array, Floats, Json
from .errors import InputError
from .estimate import BLOCKS, Estimate, with_error
from .point import Measured, results_html


class Measurements(Mapping[str, Measured]):
    """Each result's mean, error and tau, as in the summary of a run.

    `series` has the columns, of shape (rows, replicas, ...). `warnings` are reasons for doubt.
    """

    def __init__(self, series: dict[str, Array], summary: Json) -> None:
        self.series = series
        self.warnings: list[str] = summary["warnings"]
        self.remarks: list[str] = summary["remarks"]
        self._results = {
            name: Measured(
                *(parts.reshape(3, *series[name].shape[2:]) if name in series else parts)
            )
            for name, parts in summary["results"].items()
        }

    def __getitem__(self, name: str) -> Measured:
        return self._results[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)

    def estimate(self, values: str | Floats, blocks: int = BLOCKS) -> Estimate:
        """The mean of a column, or of any values of its shape, to use in formulas."""
        if isinstance(values, str) and values not in self.series:
            raise InputError(f"there is no column {values}; there are {', '.join(self.series)}")
        column = self.series[values] if isinstance(values, str) else np.asarray(values)
        bias = self.series.get("log_weight", np.zeros(self.series["step"].shape))
        return Estimate.from_series(column, blocks, np.exp(bias.min() - bias))

    def __repr__(self) -> str:
        width = max(map(len, self))
        lines = [
            f"{name:{width}}  "
            + (f"{np.shape(mean)} values" if np.ndim(mean) else with_error(mean, error))
            for name, (mean, error, _) in self.items()
        ]
        return "\n".join(lines + [f"warning: {each}" for each in self.warnings])

    def _repr_html_(self) -> str:
        return results_html(self, "", self.warnings + self.remarks)
