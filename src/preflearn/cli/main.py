"""The `preflearn` command: it finds a subcommand, and turns errors and warnings into messages.

A command's file imports the library inside its function, so that `--help` stays quick.
"""

import atexit
import gc
import io
import os
import sys
from importlib import import_module
from typing import Any

import click

from preflearn import __version__
from preflearn.cli.flags import TYPED_WORDS
from preflearn.cli.output import show_notes, slow_work_shown
from preflearn.errors import PreferenceDataError, keeping_notes
from preflearn.support.text import printable

COMMANDS = (
    "rank",
    "compare",
    "plan",
    "suspects",
    "judges",
    "labels",
    "predict",
    "update",
    "evaluate",
    "suggest",
    "design",
    "study",
    "tune",
    "aspects",
    "clusters",
)


class BadInput(click.ClickException):
    exit_code = 2


class Commands(click.Group):
    def main(self, args: Any = None, *rest: Any, **options: Any) -> Any:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                encoding = stream.encoding if stream.isatty() else "utf-8"
                stream.reconfigure(encoding=encoding, errors="backslashreplace")
        if args is None:
            # On Windows, Click would expand a glob of parts or `--columns Q3_*`, even in quotes.
            # Of its expansions only `~` is wanted.
            args = sys.argv[1:]
            args = list(map(os.path.expanduser, args)) if os.name == "nt" else args
            if args[:1] != ["study"]:  # A server runs for days.
                # Looking for garbage among the imports, as they load and again at exit, would
                # take a fifth of a short run.
                gc.set_threshold(1_000_000)
                atexit.register(gc.freeze)
        return super().main(args, *rest, **options)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"preflearn.cli.{cmd_name}").command
        return command

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        ctx.meta[TYPED_WORDS] = args[1:]
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with keeping_notes(), slow_work_shown():
            try:
                return super().invoke(ctx)
            except PreferenceDataError as error:
                raise BadInput(printable(error)) from None
            except MemoryError as error:
                raise BadInput(f"There is not enough memory for this input. {error}") from None
            except BrokenPipeError:
                raise
            except OSError as error:
                where = f"{error.filename}: " if error.filename else ""
                raise BadInput(printable(f"{where}{error.strerror or error}.")) from None
            finally:
                show_notes()


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="preflearn")
def main() -> None:
    """Learn from preferences: rank, predict, and choose what to ask next."""
