"""What the weights w = exp(-S)/q of samples from a density q say about exp(-S)."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .aliases import Floats
from .estimate import BLOCKS, Estimate

# With fewer effective samples, the weights that matter most have probably not been drawn.
LEAST_EFFECTIVE_SAMPLES = 100
# A jackknife block should span 20 tau, which is this many independent samples.
BLOCK_LENGTH = 10
LEAST_BLOCKS = 8


@dataclass(frozen=True)
class Importance:
    """`log_z` is ln <w>, `ess` is (sum w)^2/sum w^2, and `means` are the columns' under exp(-S)."""

    log_z: Estimate
    ess: Estimate
    means: dict[str, Estimate]

    @classmethod
    def of(
        cls, log_weights: Floats, columns: Mapping[str, Floats], independent: float
    ) -> "Importance":
        """The weights and the columns have the shape (steps, chains, ...).

        `independent` is their number over twice their autocorrelation time.
        """
        blocks = int(np.clip(independent / BLOCK_LENGTH, LEAST_BLOCKS, BLOCKS))
        largest = log_weights.max()
        weights = np.exp(log_weights - largest)

        def mean(values: Floats) -> Any:
            # Without the block that holds nearly all the weight, rounding may leave 0 or less.
            found = Estimate.from_series(values, blocks)
            return np.maximum(found, np.finfo(float).eps * found.mean)  # type: ignore[call-overload]

        return cls(
            largest + np.log(mean(weights)),
            weights.size * mean(weights) ** 2 / mean(weights**2),
            {name: Estimate.from_series(each, blocks, weights) for name, each in columns.items()},
        )

    @property
    def warnings(self) -> list[str]:
        if self.ess.mean >= LEAST_EFFECTIVE_SAMPLES:
            return []
        return [
            f"uneven weights: with an effective sample size of {self.ess.mean:.3g}, ln Z is likely "
            "too low, and the reweighted means wrong, by more than their errors"
        ]
