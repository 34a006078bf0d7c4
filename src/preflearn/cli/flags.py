"""Flags that several commands share."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

import click

from preflearn.files.formats.signatures import is_database

Command = TypeVar("Command", bound=Callable[..., Any])

#: The key of `Context.meta` under which the words after the command's name are kept.
TYPED_WORDS = "preflearn.words"
_OUTPUTS = "preflearn.outputs"


def together(*flags: Callable[[Any], Any]) -> Callable[[Command], Command]:
    """Make one decorator of several flags, which `--help` lists in the order given."""

    def decorate(command: Command) -> Command:
        for flag in reversed(flags):
            command = flag(command)
        return command

    return decorate


class NewFile(click.Path):
    """A file to write, checked before the work: it needs a folder, and may have no other use."""

    def __init__(self) -> None:
        super().__init__(dir_okay=False, writable=True, readable=False, path_type=Path)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        path = Path(str(super().convert(value, param, ctx)))
        if not path.parent.is_dir():
            self.fail(f"The folder {str(path.parent)!r} does not exist.", param, ctx)
        if ctx is not None and _has_another_use(path, ctx):
            self.fail(f"This command also uses {str(path)!r}. Choose another name.", param, ctx)
        if is_database(path):
            self.fail(f"{str(path)!r} is a study or a database. Choose another name.", param, ctx)
        return path


def check_not_outputs(parts: Iterable[str | Path]) -> None:
    """Refuse to replace an input that was not typed out, but found by a glob or in a folder."""
    context = click.get_current_context(silent=True)
    if outputs := context and context.meta.get(_OUTPUTS):
        for part in parts:
            if Path(part).resolve() in outputs:
                raise click.UsageError(
                    f"This command also uses {str(part)!r}. Choose another name."
                )


def _has_another_use(path: Path, ctx: click.Context) -> bool:
    """Whether the command also reads this file, or writes something else to it."""
    outputs: list[Path] = ctx.meta.setdefault(_OUTPUTS, [])
    outputs.append(path.resolve())
    if not path.exists():
        return outputs.count(path.resolve()) > 1
    words = ctx.meta.get(TYPED_WORDS, ())
    return path.is_file() and sum(_names_file(word, path) for word in words) > 1


def _names_file(word: str, path: Path) -> bool:
    name = word.partition("=")[2] if word.startswith("--") else word.removeprefix("-o")
    try:
        return path.samefile(name)
    except OSError:
        return False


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
            kind = "a whole number" if self.number is int else "a number"
            self.fail(f"{value!r} is neither {kind} nor {' nor '.join(self.words)}.", param, ctx)


def given(options: dict[str, Any]) -> dict[str, Any]:
    """Keep the flags that the user set, so that the library's defaults hold for the others."""
    return {
        name: None if value == "none" else value
        for name, value in options.items()
        if value is not None
    }


def flag_of(option: str, value: object) -> str:
    """The flag that gave an option this value."""
    return f"--{'no-' if value is False else ''}{option.replace('_', '-')}"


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
folds_flag = click.option(
    "--folds",
    type=click.IntRange(min=2),
    default=5,
    help="The number of folds of the cross-validation. The default is 5.",
)
seed_flag = click.option(
    "--seed", type=click.IntRange(min=0), default=0, help="The seed of all random draws."
)
jobs_flag = click.option(
    "--jobs", type=int, default=-1, help="How many cores to use. The default, -1, is all."
)
