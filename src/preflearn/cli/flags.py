"""Flags that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])


def together(*flags: Callable[[Any], Any]) -> Callable[[Command], Command]:
    """Make one decorator of several flags, which `--help` lists in the order given."""

    def decorate(command: Command) -> Command:
        for flag in reversed(flags):
            command = flag(command)
        return command

    return decorate


class NewFile(click.Path):
    """A file to write. Its folder is checked before the work, and not after it."""

    def __init__(self) -> None:
        super().__init__(dir_okay=False, writable=True, readable=False, path_type=Path)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        path = Path(str(super().convert(value, param, ctx)))
        if not path.parent.is_dir():
            self.fail(f"The folder {str(path.parent)!r} does not exist.", param, ctx)
        return path


class NumberOrWord(click.ParamType):  # type: ignore[type-arg]  # generic only in newer Click
    """A number, or one of some words. The word `none` stays a word until `given` is called."""

    def __init__(self, number: type[int] | type[float], *words: str) -> None:
        self.number, self.words = number, words
        self.name = "|".join((*words, "number"))

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return f"[{'|'.join((*self.words, 'NUMBER'))}]"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if str(value).lower() in self.words:
            return str(value).lower()
        try:
            return self.number(value)
        except ValueError:
            self.fail(f"{value!r} is neither a number nor {' nor '.join(self.words)}.", param, ctx)


def given(options: dict[str, Any]) -> dict[str, Any]:
    """Keep the flags that the user set, so that the library's defaults hold for the others."""
    return {
        name: None if value == "none" else value
        for name, value in options.items()
        if value is not None
    }


output_flags = together(
    click.option(
        "--format",
        type=click.Choice(["table", "csv", "json"]),
        help="The form of the result. The default is a table, or what the name after -o implies.",
    ),
    click.option("-o", "--output", type=NewFile(), help="Write the result to this file."),
)
save_flag = click.option("--save", type=NewFile(), metavar="MODEL", help="Save the fitted model.")
report_flag = click.option(
    "--report", type=NewFile(), metavar="FILE.html", help="Write a self-contained HTML report."
)
seed_flag = click.option(
    "--seed", type=click.IntRange(min=0), default=0, help="The seed of all random draws."
)
jobs_flag = click.option(
    "--jobs", type=int, default=-1, help="How many cores to use. The default, -1, is all."
)
