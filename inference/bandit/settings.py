"""What the user chose of a bandit analysis."""

from dataclasses import dataclass

from cuebandit.datasets.errors import require_between, require_one_of
from cuebandit.inference.sampler import NUTS
from cuebandit.models.priors import Continuous

AUTO, EXACT = "auto", "exact"
# How else a cell's posterior may have been found.
IMPORTANCE, MENDED = "importance", "{} (NUTS failed)"


@dataclass(frozen=True)
class Settings:
    method: str = AUTO
    seed: int = 0
    untried: float | None = None
    loo: bool = False
    hierarchical: bool = False
    switching: bool = False
    switch_rate: Continuous | None = None  # its prior, if not the usual

    def __post_init__(self) -> None:
        require_one_of("method", self.method, (AUTO, EXACT, NUTS))
        require_between("The untried arm's value", self.untried or 0, 0, 1)
        require_between("The seed", self.seed, 0, 2**63)
