"""A command that refuses a repeated option, where the parser would keep only the last."""

from collections import Counter
from typing import Any

from typer.core import TyperCommand, TyperOption

from cuebandit.datasets.errors import InputError


class Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        *_, given = self.make_parser(ctx).parse_args(list(args))
        for option, times in Counter(given).items():
            if times == 1 or not isinstance(option, TyperOption) or option.multiple:
                continue
            if not option.is_flag or option.secondary_opts:
                names = " or ".join(option.opts + option.secondary_opts)
                raise InputError(f"{names} is given {times} times, but takes one value. Keep one.")
        return super().parse_args(ctx, args)
