"""Public data sets, fetched from pinned addresses into a cache. They belong to their authors."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cuebandit.datasets.errors import InputError

HOST = "https://raw.githubusercontent.com"


@dataclass(frozen=True)
class PublicSet:
    name: str
    kind: str
    address: str
    sha256: str | None
    citation: str
    parse: Callable[[Path], pd.DataFrame]

    @property
    def path(self) -> Path:
        import pooch

        cache = os.environ.get("CUEBANDIT_DATA") or pooch.os_cache("cuebandit")
        return Path(cache).expanduser() / self.name / self.address.rsplit("/", 1)[1]

    def fetch(self) -> Path:
        import pooch

        pooch.get_logger().setLevel("WARNING")
        url, path = f"{HOST}/{self.address}", self.path
        try:
            pooch.retrieve(url, self.sha256, fname=path.name, path=path.parent)
        except (OSError, ValueError) as error:
            cause = "its checksum is wrong" if type(error) is ValueError else type(error).__name__
            raise InputError(
                f"Could not download {self.name} ({cause}). Check the connection, or save {url} "
                f"as {path}. CUEBANDIT_DATA names another cache folder."
            ) from error
        return path


def _struct(path: Path, name: str) -> dict[str, Any]:
    from scipy.io import loadmat

    return loadmat(path, simplify_cells=True)[name]


def _lee2011(path: Path) -> pd.DataFrame:
    # No upstream checksum is known, so the design is checked instead.
    cell = ["participant", "environment", "horizon"]
    try:
        frame = pd.read_csv(path)[[*cell, "game", "trial", "choice", "reward"]]
        games = frame.groupby(cell)["game"].nunique()
        whole = len(frame) == 36_000 and len(games) == 60 and (games == 50).all()
    except (KeyError, ValueError):
        whole = False
    if not whole:
        raise InputError(
            f"{path} is not lee2011's 10 people × 6 conditions × 50 games. Delete it and run "
            "again to download it afresh."
        )
    return frame


def _guan2020(path: Path) -> pd.DataFrame:
    study = _struct(path, "Bandit")
    ids = study["participants"].astype(int)
    # `decisions` also has the two people who did not finish; the rewards do not.
    decisions = study["decisions"][ids - 1]
    played = ~np.isnan(decisions)
    person, game, condition, trial = np.nonzero(played)
    return pd.DataFrame(
        {
            "participant": ids[person],
            "environment": np.array(["neutral", "plentiful"] * 2)[condition],
            "horizon": study["ntrial"][condition],
            "game": game + 1,
            "trial": trial + 1,
            "choice": np.where(decisions[played] == 0, "left", "right"),
            "reward": study["rewardChosen"][played],
        }
    )


def _walsh2016(path: Path) -> pd.DataFrame:
    study = _struct(path, "d")
    # Searches are stored by screen row and values by cue. Each person had their own layout.
    row_of_cue = study["layout"][:, 1].argsort(axis=0)
    by_cue = np.take_along_axis(study["searchAll"], row_of_cue[:, None, :, None], axis=0)
    opened = by_cue.transpose(1, 2, 3, 0)  # option, person, trial, cue
    seen = np.where(np.isnan(opened), np.nan, study["stimulus"].transpose(1, 2, 3, 0))
    decided = np.broadcast_to(~np.isnan(study["decision"])[..., None], opened.shape[1:])
    person, trial, cue = np.nonzero(decided)
    return pd.DataFrame(
        {
            "participant": person + 1,
            "environment": "walsh2016",
            "condition": np.array(["aloud", "silent"])[study["condition"][person] - 1],
            "trial": trial + 1,
            "cue": cue + 1,
            "position": np.fmin(*opened)[decided],
            "value_a": seen[0][decided],
            "value_b": seen[1][decided],
            "choice": np.where(study["decision"][person, trial] == 1, "a", "b"),
            "correct": np.where(study["reward"][person, trial] == 1, "a", "b"),
            "true_validity": study["validity"][cue],
        }
    )


PUBLIC_SETS = {
    public.name: public
    for public in (
        PublicSet(
            "lee2011",
            "bandit",
            "mdlee/behavioralDataRepository/6b4c9ef50efab345bec2cd56351ab5cee853ed2b/"
            "datasets/sequential-choice/lee-zhang-munro-steyvers-2011-bandit/trials.csv",
            None,
            "Lee, Zhang, Munro & Steyvers (2011), Cognitive Systems Research 12, 164–174.",
            _lee2011,
        ),
        PublicSet(
            "guan2020",
            "bandit",
            "maimeguan/RiskProject/12bf8595acf29e27a5562c853bb0bc04ecfcd2bb/Data/Bandit.mat",
            "eccf6f84566aeeaa4a822f318b9160820919652af987c397a1e0d18a7e2e4cd5",
            "Guan, Stokes, Vandekerckhove & Lee (2020), Judgment and Decision Making 15, 823–850.",
            _guan2020,
        ),
        PublicSet(
            "walsh2016",
            "cue-search",
            "mdlee/switchingStrategies/06d8416dacec68233d306d1635db7b249ba6241e/"
            "data/WalshGluck2016Data.mat",
            "8e9c311990bcd41825af0de7e96e800b737e50c47c1b8a71e1a9f3ffe6d65a47",
            "Walsh & Gluck (2016), as published with Lee, Gluck & Walsh (2019), "
            "Decision 6, 335–368.",
            _walsh2016,
        ),
    )
}
