"""What one side of the race achieved."""

from dataclasses import dataclass

import arviz
import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Result:
    compile_seconds: float
    sample_seconds: float  # Warm-up included.
    gradients: int  # Warm-up included.
    divergences: int
    ess: float

    @property
    def seconds(self) -> float:
        return self.compile_seconds + self.sample_seconds

    @property
    def ess_per_second(self) -> float:
        return self.ess / self.seconds

    @property
    def microseconds_per_gradient(self) -> float:
        """With the sampler's own work, and for bmodel the recovery of what it integrated out."""
        return 1e6 * self.sample_seconds / self.gradients


def least_ess(draws: NDArray[np.float64]) -> float:
    """The least bulk ESS, by ArviZ, of draws indexed by chain, draw and quantity."""
    return float(arviz.ess(arviz.from_dict({"posterior": {"x": draws}}), method="bulk")["x"].min())
