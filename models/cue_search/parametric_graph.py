"""The searcher with parameters as a likelihood of whole trials. Arrays are (trial, cue, cell)."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import xarray as xr

from cuebandit.datasets.cue_search import searches
from cuebandit.models.cue_search import decisions, parametric
from cuebandit.models.cue_search.learning import counts_before, events_of, sums_before
from cuebandit.models.cue_search.parametric import ORDER, STOPPING, earliness, off_value
from cuebandit.models.pooling import Population
from cuebandit.models.priors import Continuous
from cuebandit.models.symbolic import Tensor, Values

REASONED = [rule is not decisions.guess for rule in decisions.STRATEGIES.values()]
HEADROOM = 60  # added to every utility, so that single precision reaches twice as far down


@dataclass(frozen=True)
class Trials:
    """Sequences side by side. Trials and cues that a cell lacks are never opened."""

    sequences: Sequence[xr.Dataset]
    usual_cost: float  # NaN unless costs vary

    @classmethod
    def of(cls, sequences: Sequence[xr.Dataset]) -> "Trials":
        costs = np.concatenate([_costs(own).ravel() for own in sequences])
        costs = costs[~np.isnan(costs)]
        return cls(sequences, costs.mean() if len(np.unique(costs)) > 1 else np.nan)

    @cached_property
    def cues(self) -> list[str]:
        """Those with a prior of their own: all but each environment's first."""
        later = (str(cue) for own in self.sequences for cue in own["cue"].values[1:])
        return list(dict.fromkeys(later))

    def side_by_side(self, read: Callable[[xr.Dataset], np.ndarray], fill: float = 0) -> np.ndarray:
        arrays = [read(own) for own in self.sequences]
        packed = np.full((*np.max([x.shape for x in arrays], axis=0), len(arrays)), fill, float)
        for cell, array in enumerate(arrays):
            packed[..., cell][tuple(map(slice, array.shape))] = array
        return packed

    @cached_property
    def prior_index(self) -> np.ndarray:
        """(cue, cell): an index into `cues`, or −1."""
        return self.side_by_side(
            lambda own: np.array([-1, *map(self.cues.index, own["cue"].values[1:])]), -1
        ).astype(int)

    @cached_property
    def cells_with(self) -> dict[str, np.ndarray]:
        """For each cue's prior, whether a cell has that cue."""
        cues = enumerate(self.cues)
        return {f"prior[{cue}]": (self.prior_index == i).any(axis=0) for i, cue in cues}

    @cached_property
    def evidence(self) -> np.ndarray:
        """Each cue's, if it is seen. It is NaN where the file doesn't have the values."""
        return self.side_by_side(lambda own: own["lead"].values * decisions.weights(own))

    @cached_property
    def extra_cost(self) -> np.ndarray:
        """As a share of the usual cost."""
        return np.nan_to_num(self.side_by_side(_costs, np.nan) / self.usual_cost - 1)

    @cached_property
    def arrays(self) -> dict[str, np.ndarray]:
        """All that the likelihood reads. Stopping has steps in the place of cues."""
        position = self.side_by_side(searches, np.nan)
        present = self.side_by_side(lambda own: np.ones(own.sizes["cue"]))
        seen = self.side_by_side(lambda own: own["seen"].values)
        order = np.where(present, np.nan_to_num(position, nan=99), np.inf).argsort(1, kind="stable")
        opened, step = (
            np.isfinite(position).sum(1, keepdims=True),
            np.arange(1, len(present))[:, None],
        )
        agreement = self.side_by_side(decisions.agreement, np.nan)[:, REASONED]
        return {
            "position": np.nan_to_num(position, nan=len(present) + 1),
            "present": present,
            "events": self.side_by_side(events_of),
            "earliness": self.side_by_side(
                lambda x: earliness(x["position"].values).swapaxes(0, 1)
            ),
            **self.along(order, np.nan_to_num(self.evidence) * seen, present),
            # +1 where the search stopped, and −1 where it went on. After the last cue it must stop.
            "stopped": (1.0 * (step == opened) - (step < opened)) * (step < present.sum(axis=0)),
            "agreed": np.array([(agreement == x).sum(axis=0) for x in (-1, 0, 1)], float),
        }

    def along(
        self, order: np.ndarray, evidence: np.ndarray, present: np.ndarray
    ) -> dict[str, np.ndarray]:
        """After each step of an order but the last: the evidence so far, and the mean extra cost of
        the cues that are left."""
        evidence, cost = (np.take_along_axis(x, order, 1) for x in (evidence, self.extra_cost))
        left = (present.sum(axis=0) - np.arange(1, len(present))[:, None]).clip(1)
        later = cost.sum(axis=1, keepdims=True) - cost.cumsum(axis=1)[:, :-1]
        return {"evidence": evidence.cumsum(axis=1)[:, :-1], "cost": later / left}

    @cached_property
    def used(self) -> set[str]:
        """The parameters that these data bear on."""
        arrays, found = self.arrays, set[str]()
        if (arrays["position"] == 1).any():
            found |= {*ORDER}
        if (arrays["stopped"] > 0).any():
            found |= {*STOPPING} - {
                f"stop_{x}" for x in ("evidence", "cost") if not arrays[x].any()
            }
            found -= {"stop_count"} if len(arrays["present"]) == 2 else set()
        return found | ({"error"} if arrays["agreed"].any() else set())

    def has_free_rule(self, held: Mapping[str, float]) -> bool:
        return "bias" in self.used and "bias" not in held

    def bearing_on(self, name: str) -> np.ndarray:
        """Whether each cell has any trial that bears on a parameter."""
        trials = self.arrays["agreed"] if name == "error" else self.arrays["position"] == 1
        return trials.any(axis=(0, 1)) & self.cells_with.get(name, True)

    def completed(self, fitted: Values, held: Mapping[str, float]) -> dict[str, Tensor]:
        """Every parameter, with `prior` as (cue, cell)."""
        values = {
            name: pt.constant([held.get(name, off_value(name))], dtype="float64")
            for name in parametric.PARAMETERS
        }
        if f"prior[{self.cues[0]}]" in fitted:
            by_cue = pt.stack([fitted[f"prior[{cue}]"] for cue in self.cues])
            own = self.prior_index[:, None] == np.arange(len(self.cues))[:, None]
            values["prior"] = (own * by_cue).sum(axis=1)
        return values | {name: x for name, x in fitted.items() if name in values}


def _costs(sequence: xr.Dataset) -> np.ndarray:
    """If any is missing, each cue's mean, since a gap would give away where the search stopped."""
    costs = sequence["cost"]
    return (
        np.broadcast_to(costs.mean("trial"), costs.shape) if costs.isnull().any() else costs.values
    )


def utility(arrays: Values, values: Values) -> Tensor:
    counts = counts_before(arrays["events"], values["bias"], values["decay"])
    early, trials = arrays["earliness"][:, 0], arrays["earliness"][:, 1, 0, None]
    trace = [sums_before(x, values["habit_decay"]) for x in (early, trials)]
    return parametric.utility(counts, trace, arrays["present"], values)


def log_order(arrays: Values, utility: Tensor) -> Tensor:
    """(trial, cell): of the order that was observed, given how many cues were opened."""
    position, utility = arrays["position"], utility - utility.max(axis=1, keepdims=True) + HEADROOM
    weight = arrays["present"] * pt.exp(utility) + 1e-300
    left = ((position[:, None] >= position[:, :, None]) * weight[:, None]).sum(axis=2)
    return pt.where(position <= position.shape[1], utility - pt.log(left), 0).sum(axis=1)


def stopping_odds(arrays: Values, values: Values) -> Tensor:
    """(trial, step, cell)"""
    opened = 1 + pt.arange(arrays["evidence"].shape[1])[:, None]
    return parametric.stopping_odds(opened, arrays["evidence"], arrays["cost"], values)


def log_opened(arrays: Values, values: Values) -> Tensor:
    """(trial, cell): of the number of cues that were opened, given their order."""
    stopped = arrays["stopped"]
    return -(abs(stopped) * pt.softplus(-stopped * stopping_odds(arrays, values))).sum(axis=1)


def log_choices(arrays: Values, values: Values) -> Tensor:
    """(cell,): with the person's strategy summed out. Guessing is an `error` of ½: as a strategy of
    its own, it would leave a guesser with the population's error."""
    chances = decisions.probability(np.array([-1.0, 0, 1])[:, None, None], values["error"])
    by_strategy = (arrays["agreed"] * pt.log(pt.maximum(chances, 1e-300))).sum(axis=0)
    return pt.logsumexp(by_strategy, axis=0) - np.log(sum(REASONED))


def switched(values: Values, on: Tensor) -> dict[str, Tensor]:
    """`on` has a 1 or a 0 for each parameter."""
    return {
        name: on[i] * value + (1 - on[i]) * off_value(name)
        for i, (name, value) in enumerate(values.items())
    }


def pooled_model(trials: Trials, population: Population, held: Mapping[str, float]) -> pm.Model:
    """A person's class is their `bias`, unless that is held."""
    with pm.Model() as graph:
        bias = population.membership() if population.classes > 1 else held.get("bias", 0)
        _observe(trials, population.nodes(), bias, held)
    return graph


def separate_model(
    trials: Trials, priors: Mapping[str, Continuous], held: Mapping[str, float]
) -> pm.Model:
    """Its data give the `bias`, and which parameters are `on`, so that variants compile once."""
    with pm.Model() as graph:
        nodes = {name: x.node(name, shape=(len(trials.sequences),)) for name, x in priors.items()}
        on = pm.Data("on", np.ones(len(nodes)), shape=(len(nodes),))
        _observe(trials, switched(nodes, on), pm.Data("bias", 0.0), held)
    return graph


def _observe(trials: Trials, nodes: Values, bias: Tensor, held: Mapping[str, float]) -> None:
    used = {parametric.family(name) for name in nodes}
    data = {name: pm.Data(f"{name} data", x, shape=x.shape) for name, x in trials.arrays.items()}

    def logp(position: Tensor, _: Tensor, stacked: Tensor, bias: Tensor) -> Tensor:
        stacked = pt.specify_shape(stacked, (len(nodes), len(trials.sequences)))
        fitted = {name: stacked[i] for i, name in enumerate(nodes)}
        values = trials.completed(fitted | {"bias": bias}, held)
        given, total = {**data, "position": position}, 0
        if used & set(ORDER) or trials.has_free_rule(held):
            total += log_order(given, utility(given, values)).sum(axis=0)
        if used & set(STOPPING):
            total += log_opened(given, values).sum(axis=0)
        return total + (log_choices(given, values) if "error" in used else 0)

    pm.CustomDist(
        "trials",
        data["position"],  # gives the node its shape
        pt.stack(list(nodes.values())),
        bias + pt.zeros(len(trials.sequences)),
        logp=logp,
        signature="(trial,cue,cell),(parameter,cell),(cell)->(trial,cue,cell)",
        observed=data["position"],
    )
