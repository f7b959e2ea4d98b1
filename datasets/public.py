"""Public data sets, fetched from pinned addresses into a cache. They belong to their authors."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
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
    parse: Callable[[Path], pd.DataFrame | Path] = Path  # by default, the file as it is
    reading: Mapping[str, Any] = field(default_factory=dict)

    def options(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """The set's own reading options, and the user's further ones."""
        merged = {**self.reading, **{name: value for name, value in given.items() if value}}
        if "columns" in self.reading:
            merged["columns"] = {**self.reading["columns"], **merged["columns"]}
        if "scored" in self.reading and (more := given.get("scored")):
            more = [more] if isinstance(more, str) else more
            merged["scored"] = [self.reading["scored"], *more]
        return merged

    @property
    def path(self) -> Path:
        import pooch

        cache = os.environ.get("CUEBANDIT_DATA") or pooch.os_cache("cuebandit")
        study = self.name.split("-")[0]
        return Path(cache).expanduser() / study / self.address.rsplit("/", 1)[1]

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


def _searches(
    study: dict[str, Any], opened: np.ndarray, correct: np.ndarray, **more: Any
) -> pd.DataFrame:
    """The layout that three sets share. `opened` and `more` broadcast to (cue, person, trial)."""
    shape = study["stimulus"][:, 0].shape
    cue, person, trial = np.indices(shape) + 1
    columns = {
        "participant": person,
        "trial": trial,
        "cue": cue,
        "position": opened,
        "value_a": study["stimulus"][:, 0].astype(int),
        "value_b": study["stimulus"][:, 1].astype(int),
        "choice": np.where(study["decision"] == 1, "a", "b"),
        "correct": np.where(correct == 1, "a", "b"),
        "true_validity": study["validity"][cue - 1],
    }
    rows = {
        n: np.broadcast_to(x, shape).transpose(1, 2, 0).ravel() for n, x in (columns | more).items()
    }
    return pd.DataFrame(rows)[np.isfinite(study["decision"]).repeat(shape[0])].reset_index(
        drop=True
    )


def _walsh2016(path: Path) -> pd.DataFrame:
    study = _struct(path, "d")
    # Searches are stored by screen row and values by cue. Each person had their own layout.
    row_of_cue = study["layout"][:, 1].argsort(axis=0)
    by_cue = np.take_along_axis(study["searchAll"], row_of_cue[:, None, :, None], axis=0)
    return _searches(
        study,
        np.fmin(by_cue[:, 0], by_cue[:, 1]),
        study["reward"],
        environment="walsh2016",
        condition=np.array(["aloud", "silent"])[study["condition"] - 1, None],
        seen=np.isfinite(by_cue).all(axis=1),
    )


def _rieskamp2006(path: Path) -> pd.DataFrame:
    study = _struct(path, "D")
    search, decision = study["search"][:, 0], study["decision"]
    return _searches(
        study,
        np.where(search > 0, search, np.nan),
        np.where(study["reward"] > 0, decision, 3 - decision),
        environment=np.array(["compensatory", "non-compensatory"])[
            study["Between_condition"] - 1, None
        ],
    )


def _newell2003(path: Path) -> pd.DataFrame:
    study = _struct(path, "d")
    return _searches(
        study,
        study["search"][:, 0],
        study["reward"],
        environment="newell2003",
        condition=np.array(["low cost", "high cost"])[study["condition"] - 1, None],
        # In training every cue was shown, so there are choices but no searches.
        seen=np.isfinite(study["search"][:, 0]) | (study["trainTest"] == 0),
    )


STRATEGIES = "mdlee/switchingStrategies/06d8416dacec68233d306d1635db7b249ba6241e/data"
STRATEGIES_CREDIT = "as published with Lee, Gluck & Walsh (2019), Decision 6, 335–368."
GERSHMAN = "sjgershm/exploration/fcdc026528228db61c85e59e2c9fb865db08c699"
GERSHMAN_CREDIT = "Gershman (2018), Cognition."
PALMINTERI = "spalminteri/conf-bias-meta-analysis/af23797a27d8eda542b57e260e2f1de1c4ebd2b2"
PALMINTERI_CREDIT = (
    "Palminteri, Lefebvre, Kilford & Blakemore (2017), PLoS Computational Biology 13, e1005684."
)
PALMINTERI_COLUMNS = {"game": "sta", "choice": "cho", "reward": "out"}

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
            "gershman2018-1",
            "bandit",
            f"{GERSHMAN}/data1.csv",
            "e84d9a294f1119913f0f4ae781b5f18b3c361193d8825746cb7e232a65e943ef",
            GERSHMAN_CREDIT,
        ),
        PublicSet(
            "gershman2018-2",
            "bandit",
            f"{GERSHMAN}/data2.csv",
            "577ae6c97ba8377006e9e32cad3f590712be04016dfe64b0c696e0e9ab8a46e2",
            GERSHMAN_CREDIT,
        ),
        PublicSet(
            "speekenbrink2015",
            "bandit",
            "speekenbrink-lab/data/58ac4394b9658666840a3aefbf7e2c0ca40dedce/"
            "Speekenbrink_Konstantinidis_2015.csv",
            "ffd97ef3f255be65a3dc05980157ae464dff66ab5ecab1855e4394c5bee26fb4",
            "Speekenbrink & Konstantinidis (2015), Topics in Cognitive Science 7, 351–367.",
            reading={
                "columns": {"participant": "id2", "game": "", "choice": "deck", "reward": "payoff"}
            },
        ),
        PublicSet(
            "palminteri2017-partial",
            "bandit",
            f"{PALMINTERI}/P2017a.mat",
            "8e0f33b677df618e1e2fde4f69426731fb1fca1180a08a5103285bea15f7ff0b",
            PALMINTERI_CREDIT,
            reading={"columns": PALMINTERI_COLUMNS, "rates": "changing"},
        ),
        PublicSet(
            "palminteri2017-complete",
            "bandit",
            f"{PALMINTERI}/P2017b.mat",
            "84a8bbcbd73266bd2b08808fdf429e810b62fcc4b8add120194ae770fefef114",
            PALMINTERI_CREDIT,
            reading={"columns": PALMINTERI_COLUMNS | {"forgone": "cou"}, "rates": "changing"},
        ),
        PublicSet(
            "zaller",
            "bandit",
            "MirkoTh/exploration-psychometrics/b80db5371f5786760c00b86a2e01cab4e6d9ce6f/"
            "wm-tasks/ZallerEtAl.csv",
            "3153179d7f76b88f5d701af459986fa26d4af671dd41ae7d45eb3f3d96b88c47",
            "Zaller et al., as credited in the repository MirkoTh/exploration-psychometrics.",
            reading={"scored": "Trial > 4"},
        ),
        PublicSet(
            "walsh2016",
            "cue-search",
            f"{STRATEGIES}/WalshGluck2016Data.mat",
            "8e9c311990bcd41825af0de7e96e800b737e50c47c1b8a71e1a9f3ffe6d65a47",
            f"Walsh & Gluck (2016), {STRATEGIES_CREDIT}",
            _walsh2016,
        ),
        PublicSet(
            "rieskamp2006",
            "cue-search",
            f"{STRATEGIES}/Data_Rieskamp.mat",
            "2f9266239573608a3a34c0e7eea88ed707851685d03e24de50a52db808548bc6",
            f"Rieskamp & Otto (2006), {STRATEGIES_CREDIT}",
            _rieskamp2006,
        ),
        PublicSet(
            "newell2003",
            "cue-search",
            f"{STRATEGIES}/NewellShanks2003Data.mat",
            "d6bc261130a195f2d305bc4b6c07c5ce93ca8001c7a7b799355649af11396ff2",
            f"Newell & Shanks (2003), {STRATEGIES_CREDIT}",
            _newell2003,
        ),
    )
}
