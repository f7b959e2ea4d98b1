"""Signs that a cue-search file is not coded as its author thinks."""

from collections.abc import Iterator

import numpy as np

from cuebandit.datasets.cue_search import CueData

FOLLOWED, ENOUGH_TRIALS = 0.85, 30
CLEARLY = 3  # standard errors


def doubts(data: CueData) -> Iterator[str]:
    hit_rates = data.cue_rates().set_index(["environment", "cue"])["hit_rate"]
    for environment, sequences in data.by_environment().items():
        seen, lead, choice, correct = (
            np.concatenate([own[name].values for own in sequences])
            for name in ("seen", "lead", "choice", "correct")
        )
        lead = np.where(seen, lead, 0)
        # Items may be built against a cue. Then people still follow it, other things being equal.
        followed, right = _pulls(lead, choice), _pulls(lead, correct)
        for cue, pull, truth in zip(sequences[0]["cue"].values, followed, right, strict=True):
            where = f"Cue {str(cue)!r} in {environment}"
            remedy = "If it is reverse-coded, swap its 0s and 1s."
            if hit_rates[environment, cue] < 0.5 and truth < -CLEARLY and pull < 1:
                yield f"{where} has its 1 on the wrong option more often than not. {remedy}"
            elif pull < -CLEARLY and not hit_rates[environment, cue] >= 0.5:
                yield f"{where} has its 1 on the option that people tend to reject. {remedy}"
        # Where the cues that were seen all agree, every strategy but guessing chooses alike.
        agreed = choice * ((lead.max(axis=1) > 0) * 1 - (lead.min(axis=1) < 0))
        if (count := np.count_nonzero(agreed)) >= ENOUGH_TRIALS:
            share = (agreed > 0).sum() / count
            if share < FOLLOWED - CLEARLY * np.sqrt(FOLLOWED * (1 - FOLLOWED) / count):
                yield (
                    f"In {environment}, only {share:.0%} of choices follow the values seen, on "
                    "trials where those all favour one option. Unless people often guessed, the "
                    "values, positions and choices may be misaligned."
                )


def _pulls(lead: np.ndarray, side: np.ndarray) -> np.ndarray:
    """Each cue's weight in a regression of the side on all the cues, in standard errors."""
    lead, side = lead[side != 0], side[side != 0]
    covariance = np.linalg.inv(lead.T @ lead + np.eye(lead.shape[1]))
    return covariance @ lead.T @ side / np.sqrt(covariance.diagonal())
