"""Which trials are scored. The others still teach."""

import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cuebandit.datasets import values
from cuebandit.datasets.errors import InputError
from cuebandit.datasets.table import Table

EQUALITIES = {"==": operator.eq, "=": operator.eq, "!=": operator.ne}
ORDERS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}
COMPARISON = re.compile(r"([^<>=!]+)([<>=!]=|[<>=])([^<>=!]+)")
FORCED = values.TRUTH | {"forced": 1.0, "free": 0.0}


@dataclass(frozen=True)
class Rule:
    column: str
    sign: str
    value: str

    @classmethod
    def parse(cls, text: str) -> "Rule":
        found = COMPARISON.fullmatch(text)
        column, sign, value = (x.strip(" '\"") for x in found.groups()) if found else ("", "", "")
        if not (column and value) or (sign in ORDERS and np.isnan(values.number(value))):
            raise InputError(
                f"--scored {text!r}: compare one column with one value, as in 'trial > 4' or "
                "'phase == free'. Repeat the option for a second condition."
            )
        return cls(column, sign, value)

    @property
    def role(self) -> str:
        return f"--scored's {self.column}"

    def holds(self, table: Table, missed: np.ndarray) -> np.ndarray:
        if self.sign in ORDERS:
            amounts = values.amounts(table, self.role, skip=missed)
            return ORDERS[self.sign](amounts, values.number(self.value))
        same = table.convert(self.role, lambda text: _key(text) == _key(self.value))
        if not same.any():
            present = ", ".join(map(repr, table.text[self.role].array.categories[:10]))
            table.problems.append(
                f"--scored: {self.column!r} is never {self.value!r}. Its values include {present}."
            )
        return EQUALITIES[self.sign](same, True)


def _key(text: str) -> str:
    return values.label_key(str(values.TRUTH.get(text.casefold(), text)))


def read_scored(table: Table, missed: np.ndarray, rules: Sequence[Rule]) -> np.ndarray:
    scored = np.ones(len(missed), bool)
    if "forced" in table:
        flag = table.convert("forced", lambda x: FORCED.get(x.casefold(), values.number(x)))
        remedy = "Code it as 0/1 or true/false, or ignore the column with --columns forced=."
        table.complain(~np.isin(flag, (0, 1)) & ~missed, "forced", "is not yes or no", remedy)
        scored = flag != 1
    for rule in rules:
        scored &= rule.holds(table, missed)
    return scored
