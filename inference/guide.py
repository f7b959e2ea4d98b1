"""A pooled PyMC model in coordinates in which its posterior is nearly standard normal.

The *guide* is a rough normal likelihood for each person. With the population's distribution it
implies a normal posterior for the person's shifts, and their *offset* is their place in that. So a
person with much data stays put when the population moves, and one with little moves with it. This
is only a change of variables: a poor guide costs time, and leaves the posterior as it is.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pymc as pm
import pytensor.tensor as pt
from jax.scipy.linalg import solve_triangular
from pymc.pytensorf import constant_fold
from pytensor.graph import graph_replace

from cuebandit.models.pooling import CENTRE, FREE, MEMBERSHIP, ROOT, Population, Z
from cuebandit.models.symbolic import building
from cuebandit.models.tracing import in_single, traced

type Array = Any
type Data = dict[bool, list[Array]]  # by whether it is in single precision


class Guide(NamedTuple):
    """A cell's log likelihood is about slope·x − x·precision·x/2, for its free values x."""

    precision: Array  # (parameter, parameter, cell)
    slope: Array  # (parameter, cell)


class Given(NamedTuple):
    """The normal posterior of z that the guide implies, given the population."""

    root: Array  # (person, shift, shift): the Cholesky factor of its precision
    mean: Array  # (shift, person), as an offset

    def z(self, offset: Array) -> Array:
        return solve_triangular(self.root, (self.mean + offset).T[..., None], 1, True)[..., 0].T

    def offset(self, z: Array) -> Array:
        return (self.root * z.T[..., None]).sum(axis=1).T - self.mean

    @property
    def log_jacobian(self) -> Array:
        return -jnp.log(jnp.diagonal(self.root, axis1=1, axis2=2)).sum(axis=1)


class Density:
    """The graph's own log probability, person by person, as JAX functions. `shared` is a vector of
    every node but z and `membership`, on PyMC's unbounded scales."""

    def __init__(self, graph: Any, population: Population) -> None:
        self.person, self.people = population.person, population.people
        self.classes = population.classes
        self.loadings = population.loadings(population.frame)
        self.data = {x.name: x for x in graph.data_vars}
        self.names = [node.name for node in graph.free_RVs] + [FREE, ROOT]
        with building():
            self._compile(graph, population)

    def _compile(self, graph: Any, population: Population) -> None:
        graph.check_bounds = False  # transforms keep every parameter in bounds
        nodes = [node for node in graph.free_RVs if node.name not in (Z, MEMBERSHIP)]
        values = [graph.rvs_to_values[node] for node in nodes]
        shapes = [tuple(map(int, x)) for x in constant_fold([node.shape for node in nodes])]
        edges = np.cumsum([0, *map(np.prod, shapes)])
        self.size, self.shape = int(edges[-1]), graph[Z].type.shape
        # Chains start apart, within the bulk of each node's prior.
        bulks = [population.bulk(node.name) for node in nodes]
        self.start, self.jitter = np.repeat(bulks, np.diff(edges), axis=0).T
        shared, z = pt.tensor(shape=(self.size,)), graph.rvs_to_values[graph[Z]]
        membership = pt.tensor(shape=(self.people,), dtype="int64")
        data = [x.type() for x in self.data.values()]
        given = dict(zip(self.data.values(), data, strict=True))
        if self.classes > 1:
            given[graph.rvs_to_values[graph[MEMBERSHIP]]] = membership
        for shape, value, start, stop in zip(shapes, values, edges, edges[1:], strict=False):
            given[value] = value.type.filter_variable(shared[start:stop].reshape(shape))

        def compiled(inputs: list, outputs: list, single: bool = False) -> Any:
            return traced(inputs, graph_replace(outputs, given, strict=False), single)

        *priors, of_z = graph.logp([*nodes, graph[Z]], sum=False)
        outputs = [sum(x.sum() for x in priors), of_z.sum(axis=0)]
        self._prior = compiled([shared, z], outputs + graph.replace_rvs_by_values([graph[FREE]]))
        self.no_nudge = np.zeros((self.shape[0] // self.loadings.shape[1], len(self.person)))
        (observed,), free = graph.observed_RVs, pt.tensor(shape=self.no_nudge.shape)
        given_free = graph_replace(observed, {graph[FREE]: free})
        by_cell = pm.logp(given_free, graph.rvs_to_values[observed], warn_rvs=False).ravel()
        inputs = [shared, free, membership, *data]
        self._likelihood = {
            single: compiled(inputs, graph.replace_rvs_by_values([by_cell]), single)
            for single in (False, True)
        }
        seen = graph.replace_rvs_by_values([graph[name] for name in (CENTRE, ROOT, *self.names)])
        self._population = compiled([shared], seen[:2])
        self._nodes = jax.jit(jax.vmap(jax.vmap(compiled([shared, z, membership], seen[2:]))))

    def arrays(self, changed: Mapping[str, np.ndarray]) -> Data:
        """The graph's data, with these in place of its own."""
        own = [np.asarray(changed.get(n, x.get_value()), x.dtype) for n, x in self.data.items()]
        return jax.device_put({False: own, True: list(map(in_single, own))})

    def logp(
        self,
        shared: Array,
        z: Array,
        membership: Array,
        data: Data,
        nudge: Array = 0,
        single: bool = False,
    ) -> tuple[Array, Array]:
        """The population's log prior, and each person's log probability in their class. The guide
        is fitted to the slope for the free values, which a `nudge` of 0 lays open. With `single`,
        the likelihood is in single precision."""
        prior, of_z, free = self._prior(shared, z)
        (by_cell,) = self._likelihood[single](shared, free + nudge, membership, *data[single])
        return prior, of_z + self.by_person(by_cell.astype(float))

    def free(self, shared: Array, z: Array) -> Array:
        return self._prior(shared, z)[2]

    def nodes(
        self, shared: np.ndarray, z: np.ndarray, membership: np.ndarray
    ) -> dict[str, np.ndarray]:
        """At draws (chain, draw, ...)."""
        found = self._nodes(shared, z.astype(float), membership)
        return dict(zip(self.names, map(np.asarray, found), strict=True))

    def by_person(self, values: Array) -> Array:
        """Sums over the last axis."""
        if self.people == len(self.person):
            return values
        return jnp.zeros((*values.shape[:-1], self.people)).at[..., self.person].add(values)

    def spread_out(self, guide: Guide) -> Array:
        """(person, shift, shift): the guide's precision for a person's shifts."""
        pairs = self.loadings.T[:, None] * self.loadings.T
        each = self.by_person(guide.precision[:, None, :, None] * pairs[:, None])
        return each.reshape(self.shape[0], *self.shape).T

    def given(self, shared: Array, guide: Guide, precision: Array) -> Given:
        """`precision` is the guide, spread out."""
        centre, root = self._population(shared)
        pull = guide.slope - (guide.precision * centre).sum(axis=1)
        pull = self.by_person(pull[:, None] * self.loadings.T).reshape(self.shape)
        factor = jnp.linalg.cholesky((precision @ root).mT @ root + jnp.eye(len(root)))
        return Given(
            factor, solve_triangular(factor, (pull.T @ root)[..., None], 0, True)[..., 0].T
        )
