"""Pooled fits of simulated dual-rate learners: against Stan, NUTS and their own prior."""

import time
from pathlib import Path

import arviz as az
import numpy as np
import pandas as pd
import stan_run
from scipy import stats
from scipy.special import expit, logit
from timing import against_release, at_hand, nothing_compiled, show, timed

import cuebandit
from cuebandit.inference.bandit.hierarchical import everyone_packed, pooled_sampler
from cuebandit.inference.effects import effects
from cuebandit.models.bandit import MODELS
from cuebandit.models.bandit.cohort import simulate_players
from cuebandit.models.bandit.graphs import as_data
from cuebandit.models.bandit.task import Task

MODEL = MODELS["dual_rate"].for_task(Task(100))
NAMES = list(MODEL.continuous)
TYPICAL, SPREAD = logit([0.45, 0.25, 0.1, 0.525]), np.array([0.7, 0.7, 0.45, 0.1])
STUDIES = 60


def bounded(free: np.ndarray) -> np.ndarray:
    """Parameters are on the last axis."""
    return expit(free) * [1, 1, 50, 20] - [0, 0, 0, 10]


def learners(free: np.ndarray, games: int = 2, trials: int = 100, seed: int = 0) -> pd.DataFrame:
    players = [(MODEL, dict(zip(NAMES, own, strict=True))) for own in bounded(free)]
    design = cuebandit.Design(horizons=(trials,), games=games, rates="reversal")
    return simulate_players(players, design, seed).iloc[:, :7]


def usual(people: int, spread: float = 1) -> np.ndarray:
    return TYPICAL + spread * SPREAD * np.random.default_rng(people).normal(size=(people, 4))


def stan(folder: Path) -> None:
    program, rows = stan_run.compiled(folder), []
    for people in (20, 100, 1000):
        frame, caches, out = learners(usual(people)), nothing_compiled(folder), folder / str(people)
        frame.to_csv(file := out.with_suffix(".csv"), index=False)
        options = ["fit-human", file, "--models", "dual_rate", "--hierarchical", "--no-report"]
        (cold, _), (warm, peak) = (timed(*options, "--out", out, **caches) for _ in range(2))
        result = cuebandit.load(out)
        ours = result.pooling.iloc[0][["r_hat", "ess", "draws"]].to_dict()
        rows.append({"people": people, "cold": cold, "warm": warm, "MB": peak, **ours})
        if people < 1000:  # that would take Stan hours
            race, draws = stan_run.run(program, frame)
            own = result.posterior["dual_rate"]["posterior"]
            theirs = bounded(draws.filter(regex=r"^free\.").to_numpy().reshape(-1, people, 4))
            mine = np.stack([own[name].values.reshape(-1, people) for name in NAMES], -1)
            gap = abs(mine.mean(axis=0) - theirs.mean(axis=0)) / theirs.std(axis=0)
            rows[-1] |= {f"Stan {name}": x for name, x in race.items()}
            rows[-1] |= {"times faster": race["seconds"] / warm, "largest gap in SDs": gap.max()}
        show("Pooled dual_rate, 200 trials a person, seconds for the whole process", rows[-1:])


def pooled(folder: Path) -> None:
    options = ["--models", "tau_switch", "--hierarchical", "--no-report"]
    against_release(folder, "pooled tau_switch", "fit-human", *at_hand("guan2020"), *options)


def hard(folder: Path) -> None:
    guessers, unequal = usual(20), learners(usual(20), 1)
    guessers[:5, 2:] = -20, 0
    shortest = 10 + 5 * pd.factorize(unequal["participant"])[0]
    cases = {
        "20 trials a person": learners(usual(20), 1, 20),
        "a spread near 0": learners(usual(20, 0.01), 1),
        "five people": learners(usual(5), 1),
        "unequal trial counts": unequal[unequal["trial"] <= shortest],
        "guessers among learners": learners(guessers, 1),
    }
    rows = []
    for case, frame in cases.items():
        data = cuebandit.bandit_data(frame)
        sampler, row, found = (
            pooled_sampler(MODEL, data, everyone_packed(MODEL, data, None)),
            {},
            [],
        )
        for method in ("auto", "nuts"):
            started, fit = time.perf_counter(), sampler.fit(np.random.default_rng(0), method=method)
            row |= {method: fit.sampler, f"{method} seconds": time.perf_counter() - started}
            row[f"{method} converged"] = fit.converged
            names = [*(f"{name}_typical" for name in NAMES), "spread", "coupling", "free"]
            draws = np.vstack([fit.draws[name].reshape(-1, 2000) for name in names])
            found.append((draws.mean(axis=1), np.array([az.mcse(x.reshape(4, -1)) for x in draws])))
        z = (found[0][0] - found[1][0]) / np.hypot(found[0][1], found[1][1])
        rows.append(
            {"case": case, **row, "largest |z|": abs(z).max(), "RMS z": np.mean(z**2) ** 0.5}
        )
        show("Posterior means by both samplers, in Monte Carlo errors", rows[-1:])


def calibration(folder: Path) -> None:
    """Studies of 16 people × 2 visits × 40 trials, whose population is drawn from its prior."""
    people, ranks, covered, sampler, sound = 16, [], [], None, 0
    group, z = np.arange(people) % 2, stats.norm.ppf((np.arange(2000) + 0.5) / 2000)[:, None]
    signs = np.array([[(g, v, g * v) for v in (-1, 1)] for g in (-1, 1)]) / np.sqrt([2, 2, 4])
    for study in range(STUDIES):
        rng = np.random.default_rng([1, study])
        typical = logit(rng.beta([1, 1, 1, 6], [1, 1, 4, 6]))
        centre = typical + signs @ rng.normal(size=(3, 4))  # (group, visit, parameter)
        spread, r = abs(rng.normal(size=(2, 4))), rng.uniform(-1, 1, 4)
        scatter = stats.wishart(7, np.eye(4)).rvs(random_state=rng)  # its correlations are LKJ(2)
        between = scatter / np.sqrt(np.outer(*[scatter.diagonal()] * 2))
        first, second = rng.multivariate_normal(np.zeros(4), between, (2, people))
        shifts = spread[:, None] * [first, r * first + np.sqrt(1 - r**2) * second]
        frame = pd.concat(
            learners(centre[group, v] + shifts[v], 1, 40, 2 * study + v).assign(
                visit=v, group=group.repeat(40)
            )
            for v in (0, 1)
        )
        reading = {"arms": ["1", "2"], "rates": "changing", "columns": {"choice": "choice"}}
        data = cuebandit.bandit_data(frame, formula="group * visit", **reading)
        packed = everyone_packed(MODEL, data, None)
        sampler = sampler or pooled_sampler(MODEL, data, packed)
        fit = sampler.fit(rng, as_data(packed))
        sound += fit.converged
        pairs = {
            "typical": (np.vstack([fit.draws[f"{x}_typical"] for x in NAMES]), bounded(typical)),
            "spread": (fit.draws["spread"][:, 0], spread[0]),
            "reliability": (2 * fit.draws["stability"][:, 0] - 1, r),
            "correlation": (2 * fit.draws["coupling"][0, [0, 1, 3]] - 1, between[0, 1:]),
        }
        ranks += [
            (kind, x)
            for kind, (draws, true) in pairs.items()
            for x in (true > draws.T).mean(axis=0)
        ]
        means = bounded(centre[..., None, :] + spread[:, None] * z).mean(axis=-2)
        true = np.einsum("gvt,gvp->pt", np.sign(signs) / [2, 2, 1], means)
        for name, own in zip(NAMES, true, strict=True):
            rows = (row for row in effects(fit, name) if not row["at"])
            covered += [
                (row["term"], row["lower"] < x < row["upper"])
                for row, x in zip(rows, own, strict=True)
            ]
        if (study + 1) % 5 == 0:
            title = f"Calibration over {study + 1} simulated studies, of which {sound} converged"
            show(title, coverage(ranks, covered))


def coverage(ranks: list[tuple[str, float]], covered: list[tuple[str, bool]]) -> list[dict]:
    rows = [
        {"quantity": kind, "count": len(x), "p of uniform ranks": stats.kstest(x, "uniform").pvalue}
        | {"coverage": x.between(0.025, 0.975).mean()}
        for kind, x in pd.DataFrame(ranks).groupby(0)[1]
    ]
    return rows + [
        {"quantity": f"effect of {term}", "count": len(x), "coverage": x.mean()}
        for term, x in pd.DataFrame(covered).groupby(0)[1]
    ]
