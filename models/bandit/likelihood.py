"""The likelihood of choices, in PyTensor. Every graph and every integrator uses this one.

A *point* is one value of the continuous parameters. Each cell has its own points, so parameters
are (cell, point), and inputs end in those two axes too.
"""

from collections.abc import Callable, Sequence

import numpy as np
import pytensor
import pytensor.tensor as pt

from cuebandit.models.bandit.heuristic import Heuristic
from cuebandit.models.bandit.terms import Terms
from cuebandit.models.symbolic import Tensor, Values

type Packed = dict[str, np.ndarray]

COUNTS, LEVEL_PRIOR, STATE_PRIOR = "choice counts", "level prior", "state prior"
TINY = 1e-300


def pack(terms: Terms, counts: np.ndarray) -> Packed:
    """The arrays that the likelihood reads. The cells share their terms."""
    return {name: x[..., None, None] for name, x in terms.inputs.items()} | {
        COUNTS: counts[..., None] if terms.learns else counts,
        LEVEL_PRIOR: terms.levels.log_prior[None, :, None],
        STATE_PRIOR: terms.states.log_prior[:, None],
    }


def side_by_side(model: Heuristic, cells: Sequence[Packed]) -> Packed:
    """Cells that each have their own terms. Spare terms repeat a real one, and have no counts.
    A feature's own axes, such as lags, are filled with 0."""
    joined = {STATE_PRIOR: cells[0][STATE_PRIOR]}
    levels = cells[0][LEVEL_PRIOR].shape[1]
    for name in cells[0].keys() - joined.keys():
        cell_first = name == LEVEL_PRIOR or (name == COUNTS and not model.learn)
        arrays = [cell[name] for cell in cells]
        by_game = model.learn and not cell_first
        if by_game:
            arrays = [x.reshape(*x.shape[:-3], levels, -1, 1, 1) for x in arrays]
        shape = np.array([x.shape for x in arrays]).max(axis=0)
        for axis in () if cell_first or name == COUNTS else (0, -3) if by_game else (-3,):
            arrays = [x.take(np.arange(shape[axis]), axis, mode="clip") for x in arrays]
        arrays = [np.pad(x, [(0, n) for n in shape - x.shape]) for x in arrays]
        if by_game:
            arrays = [x.reshape(*x.shape[:-4], -1, 1, 1) for x in arrays]
        joined[name] = np.concatenate(arrays, 0 if cell_first else -2)
    return {name: joined[name] for name in cells[0]}


def over_trials(
    model: Heuristic, inputs: Values, parameters: Values, read: Callable[[Values], Values]
) -> Values:
    """What `read` makes of the values before each choice. A model with `learn` is scanned, and
    its inputs and results have a leading axis of steps."""
    if not model.learn:
        return read({**inputs, **parameters})
    first = {name: x[0] for name, x in inputs.items()} | dict(parameters)
    like = sum((pt.zeros_like(x) for x in parameters.values()), pt.zeros_like(first["chosen"]))
    start, names = model.begin(first, like), list[str]()

    def step(*tensors: Tensor) -> list[Tensor]:
        values = dict(zip([*inputs, *start, *parameters], tensors, strict=True))
        readings = read(values)
        names[:] = readings
        after = model.update(values, {name: values[name] for name in start})
        kept = (pt.specify_shape(after[name], values[name].type.shape) for name in start)
        return [*kept, *readings.values()]

    outputs = len(step(*((first | start)[name] for name in [*inputs, *start, *parameters])))
    scanned = pytensor.scan(
        step,
        sequences=list(inputs.values()),
        outputs_info=[*start.values(), *[None] * (outputs - len(start))],
        non_sequences=list(parameters.values()),
        return_updates=False,
    )
    return dict(zip(names, scanned[len(start) :], strict=True))


def _split(model: Heuristic, values: Values) -> tuple[Values, Values]:
    """Inputs, and parameters with an axis for terms."""
    others = {*model.continuous, LEVEL_PRIOR, STATE_PRIOR, *([] if model.learn else [COUNTS])}
    parameters = model.completed({name: values[name][None] for name in model.continuous}, 3)
    return {name: x for name, x in values.items() if name not in others}, parameters


def _each_arm(model: Heuristic, values: Values, like: Tensor) -> Tensor:
    p = model.choose(model.completed(values, 3))
    return p if p.type.broadcastable[:2] == (False, False) else p + like


def probabilities(model: Heuristic, values: Values) -> dict[str, Tensor]:
    """`p` (arm, term, cell, point), and a learner's regressors for the chosen arm (term, ...)."""
    if not model.learn:
        arms, terms = values[COUNTS].shape[-2], values[COUNTS].shape[-1]
        like = pt.zeros((arms, terms, 1, 1))
        return dict(
            over_trials(model, *_split(model, values), lambda v: {"p": _each_arm(model, v, like)})
        )

    def read(step: Values) -> Values:
        return {"p": _each_arm(model, step, 0 * step["chosen"]), **model.for_chosen_arm(step)}

    found = dict(over_trials(model, *_split(model, values), read))
    found["p"] = found["p"].swapaxes(0, 1)
    return {name: pt.join_dims(x, x.ndim - 4, 2) for name, x in found.items()}


def by_level(model: Heuristic, values: Values) -> Tensor:
    """(cell, level, block, state, point): the log likelihood, given the discrete parameters."""
    counts = values[COUNTS]
    if not model.learn:
        log_p = pt.log(pt.maximum(probabilities(model, values)["p"], TINY))
        flat = pt.join_dims(pt.join_dims(counts, 4, 2), 1, 3) @ pt.join_dims(log_p, 0, 2).swapaxes(
            0, 1
        )
        return pt.split_dims(flat, [counts.shape[axis] for axis in (1, 2, 3)], 1)

    def read(step: Values) -> Values:
        scored = step[COUNTS]
        p = (model.choose(model.completed(step, 3)) * scored).sum(axis=0)
        return {"log_p": pt.log(pt.maximum(p + (1 - scored.sum(axis=0)), TINY))}

    slots = over_trials(model, *_split(model, values), read)["log_p"].sum(axis=0)
    levels = values[LEVEL_PRIOR].shape[1]
    total = pt.split_dims(slots, [levels, slots.shape[0] // levels], 0).sum(axis=1)
    return total.dimshuffle(1, 0, "x", "x", 2)


def joint_with_level(log_likelihood: Tensor, state_prior: Tensor, level_prior: Tensor) -> Tensor:
    """(cell, level, point): with states summed out."""
    return _log_total(log_likelihood + state_prior, -2).sum(axis=-2) + level_prior


def marginal(log_likelihood: Tensor, state_prior: Tensor, level_prior: Tensor) -> Tensor:
    """(cell, point): with levels summed out too."""
    return _log_total(joint_with_level(log_likelihood, state_prior, level_prior), -2)


def _log_total(logs: Tensor, axis: int) -> Tensor:
    return logs.squeeze(axis) if logs.type.shape[axis] == 1 else pt.logsumexp(logs, axis)
