"""Regression formulas. They are parsed and never evaluated, so no text in one is ever run."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from cuebandit.datasets.columns import Layout, simplify
from cuebandit.datasets.errors import InputError

type Term = tuple[str, ...]  # the columns that interact in it
type Texts = str | Sequence[str] | None

GAME = "game"  # in a formula, a game's number within its cell
EXAMPLE = "'gain_rate ~ group * visit + age'"
MAX_VARIABLES = 10  # in one formula: their full interaction has 1,023 terms
QUOTED = re.compile(r"`[^`]*`")


@dataclass(frozen=True)
class Formula:
    text: str
    targets: tuple[str, ...]  # `parameter` or `model.parameter`; with none, every parameter
    terms: tuple[Term, ...]
    factors: frozenset[str] = frozenset()  # numbers that are to be read as labels

    def covers(self, model: str, parameter: str) -> bool:
        names = {parameter, parameter.partition("[")[0]}
        return not self.targets or any({n, f"{model}.{n}"} & set(self.targets) for n in names)


def read_formulas(formula: Texts, predictor: Texts, columns: Sequence[str]) -> list[Formula]:
    """A predictor is short for a formula of just that column. A name that differs from one of
    `columns`, or from an earlier name, only in case or punctuation takes that spelling."""
    spellings = {simplify(name): name for name in columns}

    def spelled(name: str) -> str:
        return spellings.setdefault(simplify(name), name)

    formulas = [_parse(text) for text in _listed(formula)]
    formulas += [Formula(name, (), ((name,),)) for name in _listed(predictor)]
    return [
        Formula(
            own.text,
            own.targets,
            tuple(tuple(dict.fromkeys(map(spelled, term))) for term in own.terms),
            frozenset(map(spelled, own.factors)),
        )
        for own in formulas
    ]


def variables(formulas: Sequence[Formula]) -> list[str]:
    return list(dict.fromkeys(name for own in formulas for term in own.terms for name in term))


def terms_of(formulas: Sequence[Formula]) -> list[Term]:
    """Each once, simplest first. An interaction brings the simpler terms within it."""
    found: dict[frozenset[str], Term] = {}
    for term in (term for own in formulas for term in own.terms):
        for size in range(1, len(term) + 1):
            for part in combinations(term, size):
                found.setdefault(frozenset(part), part)
    return sorted(found.values(), key=len)


def _listed(given: Texts) -> Sequence[str]:
    return [given] if isinstance(given, str) else given or ()


def _parse(text: str) -> Formula:
    from formulae import model_description

    def refuse(problem: str) -> InputError:
        return InputError(f"--formula {text!r}: {problem}")

    left, _, right = text.rpartition("~")
    bare = QUOTED.sub("x", right)
    if re.search(r"[\w.)]\s+[\w.]", bare):  # the parser would drop the second word in silence
        raise refuse("join its columns with + or *. Put a name with a space in `backticks`.")
    if "[" in bare:
        raise refuse("it needs no reference level, since every pair is compared. Drop the [ ].")
    if len(re.findall(r"[^\W\d][\w.]*", bare)) > 3 * MAX_VARIABLES or bare.count("*") >= 10:
        raise refuse(f"it is past the limit of {MAX_VARIABLES} columns. Keep those that matter.")
    try:
        parsed = model_description(right).terms
    except Exception:  # its scanner, parser and operators each raise their own
        raise refuse(f"it can't be read. Write it as {EXAMPLE}.") from None
    targets = tuple(name.strip() for name in re.split(r"[+,]", left) if left.strip())
    if not all(re.fullmatch(r"[\w.\[\]]+", name) for name in targets):
        raise refuse(f"its left side must name parameters, as in {EXAMPLE}.")
    terms, factors = [], set()
    for term in parsed:
        if hasattr(term, "factor"):
            person = Layout(("participant",), ()).recognised([term.factor.name])
            if not person or hasattr(term.expr, "components"):
                raise refuse(
                    "only participants vary at random, and they always do, in every condition. "
                    "Write the columns as plain terms, without a |."
                )
        elif named := list(_columns(term, refuse)):
            terms.append(tuple(name for name, _ in named))
            factors |= {name for name, is_factor in named if is_factor}
    return Formula(text, targets, tuple(terms), frozenset(factors))


def _columns(term: Any, refuse: Any) -> Iterator[tuple[str, bool]]:
    """Each with whether it was marked as labels."""
    for part in getattr(term, "components", ()):
        marked = re.fullmatch(r"(?:C|factor)\(`?([^()`,]+)`?\)", str(part.name))
        if marked:
            yield marked[1], True
        elif hasattr(part, "call") or not isinstance(part.name, str):
            raise refuse(
                f"{part.name} is not a column. Add it to the data as one. Numbers are centred and "
                "scaled for you, and C(column) reads them as labels."
            )
        else:
            yield part.name, False
