"""The parts of a methods paragraph that every analysis shares."""

from cuebandit.inference.result import Result
from cuebandit.reports import references, text


def priors(result: Result) -> str:
    """Of each bandit model."""
    models = (
        model["label"] + (f" ({listed})" if listed else "")
        for model in result.run["models"].values()
        for listed in [text.priors(model["priors"])]
    )
    return text.listed(models, 100)


def paragraphs(result: Result, sentences: list[str], *more: str) -> list[str]:
    """The main paragraph, any `more`, and the works that they cite."""
    source, version = result.run["input"], result.run["versions"]
    origin = [f"Data are from {source['citation']}"] if source["citation"] else []
    if source["simulated"]:
        origin = ["The data are simulated."]
    nutpie = f"nutpie {version['nutpie']}, " * any("NUTS" in x for x in sentences)
    software = (
        f"Analyses used cuebandit {version['cuebandit']} (seed {result.run['seed']}) with PyMC "
        f"{version['pymc']} (Abril-Pla et al., 2023), {nutpie}ArviZ "
        f"{version['arviz']} (Martin et al., 2026) and NumPy {version['numpy']}."
    )
    said = [" ".join([*origin, *sentences, software]), *more]
    return [*said, *map(str, references.cited_in(" ".join(said)))]
