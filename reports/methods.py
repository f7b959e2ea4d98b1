"""The parts of a methods paragraph that every analysis shares."""

from cuebandit.inference.result import Result
from cuebandit.reports import text

PYMC = (
    "Abril-Pla, O., et al. (2023). PyMC: A modern and comprehensive probabilistic programming "
    "framework in Python. PeerJ Computer Science."
)
ARVIZ = (
    "Martin, O. A., et al. (2026). ArviZ: a modular and flexible library for exploratory analysis "
    "of Bayesian models. Journal of Open Source Software. doi:10.21105/joss.09889"
)


def priors(result: Result) -> str:
    """Of each bandit model."""
    models = (
        model["label"] + (f" ({listed})" if listed else "")
        for model in result.run["models"].values()
        for listed in ["; ".join(f"{name}: {prior}" for name, prior in model["priors"].items())]
    )
    return text.listed(models, 100)


def paragraphs(result: Result, sentences: list[str], references: list[str]) -> list[str]:
    source, version = result.run["input"], result.run["versions"]
    origin = [f"Data are from {source['citation']}"] if source["citation"] else []
    if source["simulated"]:
        origin = ["The data are simulated."]
    software = (
        f"Analyses used cuebandit {version['cuebandit']} (seed {result.run['seed']}) with PyMC "
        f"{version['pymc']} (Abril-Pla et al., 2023), nutpie {version['nutpie']}, ArviZ "
        f"{version['arviz']} (Martin et al., 2026) and NumPy {version['numpy']}."
    )
    return [" ".join([*origin, *sentences, software]), *sorted([PYMC, ARVIZ, *references])]
