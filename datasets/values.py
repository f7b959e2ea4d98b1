"""Numbers, labels and yes/no values as people write them."""

import math
import re
import unicodedata
from collections.abc import Mapping

import numpy as np
import pandas as pd

from cuebandit.datasets.files import constant
from cuebandit.datasets.table import Table

UNKNOWN_ENVIRONMENT = "unknown"
BLANKS = {"", "na", "n/a", "nan", "null", "none", "<na>", "."}
TRUTH = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
LARGEST = 1e100  # so that squares can be summed
MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


def number(text: str) -> float:
    text = unicodedata.normalize("NFKC", text).replace("−", "-")
    try:
        value = float(text if MAYBE_THOUSANDS.fullmatch(text) else text.replace(",", "."))
    except ValueError:
        return math.nan
    return value if math.isfinite(value) else math.nan


def label_key(text: str) -> str:
    """What makes two labels the same: `Left` and `left`, `1` and `1.0`."""
    value = number(text)
    return unicodedata.normalize("NFKC", text).casefold() if math.isnan(value) else f"{value:.15g}"


def natural_order(label: str) -> tuple[list[int | str], str]:
    parts = re.split(r"(\d+)", label.casefold())
    return [int(part) if i % 2 else part for i, part in enumerate(parts)], label


def level_order(label: str) -> tuple:
    """Natural order, except that what others are usually compared with comes first."""
    first = re.fullmatch(
        r"(?i)(base|pre|before|control|ctrl|healthy|hc|placebo|sham)(line|\W?test|s)?", label
    )
    return not first, bool(re.match(r"(?i)follow", label)), natural_order(label)


def conditions(table: Table, role: str) -> pd.Categorical:
    found = labels(table, role)
    return found.reorder_categories(sorted(found.categories, key=level_order))


def is_blank(table: Table, role: str) -> np.ndarray:
    return table.convert(role, lambda text: text.casefold() in BLANKS)


def identifiers(table: Table, role: str) -> pd.Categorical:
    """Ids exactly as typed: `007` is not `7`, `a` is not `A`, and `NA` is a person."""
    column = table.text[role].array
    table.complain(column == "", role, "is empty", "Fill it in on every row.")
    return column.reorder_categories(sorted(column.categories, key=natural_order))


def labels(
    table: Table,
    role: str,
    spellings: Mapping[str, str] | None = None,
    skip: np.ndarray | None = None,
) -> pd.Categorical:
    """Labels in natural order, each in its commonest spelling unless `spellings` has one."""
    if role not in table:
        return constant(UNKNOWN_ENVIRONMENT, len(table.row))
    column = table.text[role]
    if skip is not None:
        column = column.mask(skip).cat.remove_unused_categories()
    table.complain((column == "").to_numpy(), role, "is empty", "Fill it in on every row.")
    shown = dict(spellings or {})
    counts = column.value_counts()
    for text in sorted(counts.index, key=lambda text: (-counts[text], text)):
        key = label_key(text)
        shown.setdefault(key, text if math.isnan(number(text)) else key)
    names = [shown[label_key(text)] for text in column.cat.categories]
    first = list(dict.fromkeys((spellings or {}).values()))
    order = [name for name in first if name in names]
    order += sorted(set(names) - set(first), key=natural_order)
    codes = np.append(pd.Index(order).get_indexer(names), -1)
    return pd.Categorical.from_codes(codes[column.cat.codes], order)


def whole_numbers(table: Table, role: str, skip: np.ndarray | None = None) -> np.ndarray:
    """−1 where the value is skipped or bad."""
    values = table.convert(role, number)
    good = (values >= 0) & (values < 2**53) & (values == np.round(values))
    bad = ~good if skip is None else ~good & ~skip
    table.complain(bad, role, "is not a whole number", "Count from 0 or from 1.")
    return np.where(good, values, -1).astype(np.int64)


def amounts(table: Table, role: str, skip: np.ndarray) -> np.ndarray:
    """Numbers, with true or yes as 1. NaN where there is none."""
    # One value such as 0,523 or 1,5 shows that the column's commas are decimal points.
    decimal = any("," in x and not math.isnan(number(x)) for x in table.text[role].array.categories)
    found = table.convert(
        role, lambda x: TRUTH.get(x.casefold(), number(x.replace(",", ".") if decimal else x))
    )
    remedy = "Write a plain number, such as 0, -1 or 1250.5."
    table.complain(~(np.abs(found) < LARGEST) & ~skip, role, "is not a usable number", remedy)
    return found


def binary(table: Table, role: str, skip: np.ndarray) -> np.ndarray:
    """True for 1, +1, true or yes."""
    values = table.convert(role, lambda text: TRUTH.get(text.casefold(), number(text)))
    remedy = "Code it as 0/1, true/false or -1/+1."
    table.complain(~np.isin(values, (-1, 0, 1)) & ~skip, role, "is not binary", remedy)
    zero, negative = (values == 0) & ~skip, (values == -1) & ~skip
    if zero.any() and negative.any():
        rarer = min(negative, zero, key=np.sum)
        table.complain(rarer, role, "is not binary: the column mixes -1 and 0", remedy)
    return values == 1


def group_numbers(*keys: np.ndarray | pd.Categorical) -> np.ndarray:
    """Number the distinct combinations of keys, in sorted order."""
    frame = pd.DataFrame(dict(enumerate(keys)))
    return frame.groupby(list(frame), observed=True).ngroup().to_numpy()


def per_group(values: np.ndarray, group: np.ndarray, how: str) -> np.ndarray:
    """Each row's group minimum, maximum, first value and so on."""
    return pd.Series(values).groupby(group).transform(how).to_numpy()


def repeats(*keys: np.ndarray) -> np.ndarray:
    return pd.DataFrame(dict(enumerate(keys))).duplicated().to_numpy()


def question_strays(
    table: Table, labels: Mapping[str, pd.Categorical], item: np.ndarray, *others: np.ndarray
) -> None:
    """A label on just a row or two, whose `item` another label lacks, is a slip of the keyboard.

    Left alone, it would make a person or condition of its own and a missed trial of the real one.
    """
    for role, label in labels.items():
        uses = np.bincount(label.codes)
        rare = (uses[label.codes] <= min(2, uses.max() // 5)) & (item >= 0)
        if rare.any():
            rest = group_numbers(*(x for name, x in labels.items() if name != role), *others)
            holders = per_group(item, group_numbers(rest, item), "size")
            table.complain(
                rare & (holders < per_group(label.codes, rest, "nunique")) & (label != ""),
                role,
                "is all but unused, and its row is missing under another",
                "Correct the label, or delete the row.",
            )
