"""From what a user typed to checked heuristics: names, their own files, and prior overrides."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from cuebandit.datasets.errors import InputError, require_one_of
from cuebandit.models.bandit import DEFAULT_MODELS, MODELS
from cuebandit.models.bandit.heuristic import Features, Heuristic
from cuebandit.models.bandit.history import History, Task
from cuebandit.models.bandit.play import draw_parameters, play, policy_of
from cuebandit.models.own import run_file
from cuebandit.models.priors import Prior

type Models = str | Heuristic | Sequence[str | Heuristic] | None


def choose_models(
    models: Models = None, priors: Mapping[str, Prior] | None = None
) -> list[Heuristic]:
    """`paper`, `all`, names, `.py` files or heuristics. Priors are keyed `model.parameter`."""
    if isinstance(models, str):
        models = [name.strip() for name in models.split(",")]
    chosen: dict[str, Heuristic] = {}
    for entry in [models] if isinstance(models, Heuristic) else models or ["paper"]:
        for model in _resolve(entry):
            if chosen.setdefault(model.name.casefold(), model) is not model:
                raise InputError(f"Two models are named {model.name!r}. Rename one.")
    for key, prior in (priors or {}).items():
        name, _, parameter = key.partition(".")
        require_one_of("model in --prior", name.casefold(), chosen)
        chosen[name.casefold()] = chosen[name.casefold()].with_priors(**{parameter: prior})
    return list(chosen.values())


def _resolve(entry: str | Heuristic) -> list[Heuristic]:
    groups = {"paper": DEFAULT_MODELS, "all": tuple(MODELS)} | {name: (name,) for name in MODELS}
    if isinstance(entry, Heuristic):
        return [entry]
    if not entry.endswith(".py"):
        require_one_of("model", entry, [*groups, "a .py file of your own"])
        return [MODELS[name] for name in groups[entry]]
    defined = run_file(entry).values()
    own = [m for m in defined if isinstance(m, Heuristic) and m is not MODELS.get(m.name)]
    if not own:
        raise InputError(f"{entry} defines no model. Add MODEL = Heuristic(...).")
    return own


def applicable(
    models: Sequence[Heuristic], needed: Sequence[Task]
) -> tuple[list[Heuristic], dict[str, str]]:
    """The models that apply to every task, and the reason why each other one does not."""
    distinct = list(dict.fromkeys(needed))
    reasons = {
        m.name: r for m in models if (r := next(filter(None, map(m.obstacle, distinct)), None))
    }
    kept = [model for model in models if model.name not in reasons]
    if not kept:
        name, reason = next(iter(reasons.items()))
        raise InputError(f"{name} can't be fitted: {reason}. Choose others with --models.")
    for model in kept:
        check_model(model, distinct[0])
    return kept, reasons


def _random_games(task: Task, games: int = 30) -> History:
    task = replace(task, horizon=min(task.horizon, 16), environment=task.environment or (1, 1))
    return play(
        lambda history: np.full(history.pulls.shape, 1 / task.arms),
        task,
        games,
        np.random.default_rng(0),
    )


def _same(first: Features, second: Features) -> bool:
    return all(np.array_equal(first[name], second[name], equal_nan=True) for name in first)


def reads_untried(model: Heuristic, task: Task) -> bool:
    """Whether the value given to an untried arm changes what the model sees."""
    histories = (_random_games(replace(task, untried=value)) for value in (0, 1))
    return not _same(*map(model.features, histories))


def fingerprint(model: Heuristic, task: Task) -> bytes:
    """Changes if the model's priors or its predictions do."""
    history, rng = _random_games(task), np.random.default_rng(0)
    drawn = (draw_parameters(model, history.task.horizon, rng) for _ in range(5))
    predictions = np.round([policy_of(model, parameters)(history) for parameters in drawn], 9)
    return repr((model.name, model.priors, model.ranked)).encode() + predictions.tobytes()


def check_model(model: Heuristic, task: Task) -> None:
    """Catch the mistakes in a model that would otherwise give wrong numbers in silence."""
    if model is MODELS.get(model.name):
        return
    history, rng = _random_games(task), np.random.default_rng(0)
    try:
        fault = next(filter(None, (_fault(model, history, rng) for _ in range(10))), None)
    except Exception as error:
        cause = f"{type(error).__name__}: {str(error).splitlines()[0]}"
        fault = f"it fails to run ({cause}). Check its argument names and array shapes"
    if fault:
        raise InputError(f"Model {model.name}: {fault}.")


def _fault(model: Heuristic, history: History, rng: np.random.Generator) -> str | None:
    horizon = history.task.horizon
    parameters = draw_parameters(model, horizon, rng)
    p = policy_of(model, parameters)(history)
    if p.shape != history.pulls.shape or not (np.allclose(p.sum(axis=0), 1) and p.min() >= -1e-12):
        return "`probability` must give each arm, on axis 0, a probability, and they must sum to 1"

    def rotate(history: History) -> Features:
        return {
            n: np.roll(x, 1, -2) if x.ndim > 1 else x for n, x in model.features(history).items()
        }

    if not np.allclose(
        policy_of(replace(model, features=rotate), parameters)(history), np.roll(p, 1, 0)
    ):
        return "`probability` treats arms by position. Pass a position in as a feature instead"
    now = int(rng.integers(horizon))
    past = np.arange(horizon) < now
    games = np.arange(len(history.rewarded))
    blind = History.before(
        history.task,
        history.chosen & past,
        history.rewarded & past,
        games,
        np.full_like(games, now + 1),
    )
    if not np.allclose(policy_of(model, parameters)(blind), p[:, history.trial == now + 1]):
        return "`features` reads the trial being predicted, or later ones. Use earlier trials only"
    return None
