"""One standard for every sampled fit, and no conclusions from a fit that fails it."""

import ctypes
import signal
from types import SimpleNamespace

import arviz as az
import numpy as np
import pymc as pm
import pytest
from samples import played, searched

import cuebandit
from cuebandit.inference.guided import Guided
from cuebandit.inference.population import GUIDED_PLAN, PooledSampler
from cuebandit.inference.sampler import Effort, Sampler, Trace, heeding_interrupts


@pytest.mark.parametrize("seed", range(10))
def test_chains_that_truly_disagree_never_pass_and_keep_their_real_r_hat(seed):
    seeds = set()

    def sample(effort, seed, data):
        seeds.add(seed)
        rng = np.random.default_rng(seed)
        modes = rng.permutation([0, 0, 0, 0.6])[:, None]
        return Trace({"free": modes + rng.normal(size=(4, effort.draws))}, 0, effort)

    sampler = PooledSampler(None, SimpleNamespace(ordinal={}, frame={}, classes=1))
    sampler._nuts = SimpleNamespace(sample=sample)
    sampler._guided = SimpleNamespace(runs=lambda seed, data, *_: lambda x: sample(x, seed, data))
    fit = sampler.fit(np.random.default_rng(seed))
    assert not fit.converged
    assert len(seeds) == 1
    assert fit.convergence["r_hat"] == pytest.approx(az.rhat(fit.draws["free"].reshape(4, -1)))


def test_a_longer_run_continues_the_same_chains():
    with pm.Model() as graph:
        pm.Normal("x")
    sampler = Sampler(graph, ["x"])
    short, long = (sampler.sample(Effort(100, 0.8, draws=n), 7, {}).draws["x"] for n in (50, 150))
    np.testing.assert_array_equal(short, long[:, :50])


@pytest.fixture
def stuck(monkeypatch):
    """One chain of every run lies apart from the others, whichever sampler is asked."""
    honest = Guided.runs

    def runs(self, seed, data, progress, last_target):
        trace = honest(self, seed, data, progress)(GUIDED_PLAN.first)
        draws = {name: np.concatenate([x[:3], 0.7 * x[3:]]) for name, x in trace.draws.items()}
        nuts = SimpleNamespace(sample=lambda effort, **_: Trace(draws, 0, effort))
        monkeypatch.setattr(PooledSampler, "_nuts", nuts)
        return nuts.sample

    monkeypatch.setattr(Guided, "runs", runs)


def test_a_pooled_fit_that_fails_gives_no_population_or_effect(stuck, tmp_path):
    frame = played("wsls", people=4, gamma=0.8)
    frame["group"] = frame["participant"].str[-1].astype(int) % 2
    result = cuebandit.fit_human(frame, models="wsls", predictor="group")
    assert not result.pooling["converged"].any()
    assert not {"population", "effects", "contrasts"} & set(result.tables)
    page = (result.save(tmp_path / "out") / "index.html").read_text()
    assert "Do not trust" in page and "so NUTS took over" in page


def test_a_fitted_learner_that_fails_gives_no_population(stuck, tmp_path):
    result = cuebandit.cue_search(
        searched(),
        off=["sensitivity", "prior", "habit_decay", "stop_count", "stop_evidence", "error"],
    )
    assert not {"population", "contrasts", "correlations"} & set(result.tables)
    assert set(result.parameters["method"]) == {"unreliable"}
    assert "Do not trust" in (result.save(tmp_path / "out") / "index.html").read_text()


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_an_interrupt_that_lands_in_a_callback_from_c_still_stops_the_run():
    callback = ctypes.CFUNCTYPE(None)(lambda: signal.raise_signal(signal.SIGINT))
    callback()  # Python drops this one
    with pytest.raises(KeyboardInterrupt), heeding_interrupts():
        callback()
