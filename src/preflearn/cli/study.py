"""`preflearn study`: make a study, put it to judges, and follow it."""

import shlex
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from preflearn.cli.flags import NewFile, flag_of, output_flags, seed_flag
from preflearn.cli.help import LongCommand
from preflearn.cli.input_flags import vote_flags
from preflearn.cli.inputs import pop_read_options
from preflearn.cli.output import choose_format, emit, note
from preflearn.files.read_options import ReadOptions
from preflearn.support.text import counted, printable, quoted

study_argument = click.argument("path", metavar="STUDY", type=click.Path(path_type=Path))

_ABOUT_VOTES = (
    *("layout", "first", "second", "outcome", "weight", "judge", "group", "columns"),
    *("outcome_codes", "ordered", "unranked"),
)


@click.group("study")
def command() -> None:
    """Run a study that asks judges the most telling questions."""


@command.command(
    cls=LongCommand,
    examples=[
        "study new coffee.study items.csv",
        'study new best.study items.csv --goal best --prompt "Which tastes better?"',
        "study new more.study items.csv --votes votes.csv",
    ],
    common=["--votes", "--prompt", "--goal", "--per-judge"],
)
@click.argument("path", metavar="STUDY", type=NewFile("study", also=("db", "sqlite", "sqlite3")))
@click.argument("source", metavar="[ITEMS]", required=False)
@click.option("--votes", metavar="FILE", help="Earlier votes to start from.")
@click.option("--prompt", default="Which do you prefer?", help="The question that judges see.")
@click.option(
    "--goal",
    type=click.Choice(["ranking", "best"]),
    default="ranking",
    help="Learn the whole order (the default), or find the best item.",
)
@click.option(
    "--model",
    type=click.Choice(["auto", "bt", "gp"]),
    default="auto",
    help="Bradley-Terry or a Gaussian process. auto takes the GP when there are features.",
)
@click.option(
    "--per-judge", type=click.IntRange(min=1), help="How many votes to ask of each judge."
)
@click.option("--allow-ties/--no-allow-ties", default=True, help="Offer 'About equal'.")
@click.option(
    "--show-names/--no-show-names", default=True, help="Show names beside texts and images."
)
@seed_flag
@vote_flags
def new(path: Path, source: str | None, votes: str | None, seed: int, **options: Any) -> None:
    """Make the file STUDY from ITEMS, which --items also gives.

    ITEMS is a table, a .txt file with a name on each line, or a folder of images. In a table, the
    columns text and image are shown to judges, and the others are features.
    """
    from preflearn.study.materials import gather, read_earlier_votes
    from preflearn.study.study import Study

    reading = pop_read_options(options)
    if source is not None and reading.items is not None:
        raise click.UsageError("Give the items once: as ITEMS, or with --items.")
    if (source := source or reading.items) is None and votes is None:
        raise click.UsageError("Give ITEMS, or earlier --votes that name them.")
    for name in _ABOUT_VOTES if votes is None else ():
        if (value := getattr(reading, name)) not in (None, "auto"):
            raise click.UsageError(f"{flag_of(name, value)} is about votes: give --votes.")
    materials = None if source is None else gather(source, options=reading)
    earlier = None if votes is None else read_earlier_votes(votes, materials, reading)
    note(*(materials.notes if materials else ()), *(() if earlier is None else earlier.notes))
    made = Study.create(path, materials, votes=earlier, random_state=seed, **options).comparisons()
    imported = f" and {counted(len(made), 'earlier vote')}" if len(made) else ""
    click.echo(printable(f"Made {path} with {counted(len(made.items), 'item')}{imported}."))
    note(f"Next: preflearn study serve {shlex.quote(str(path))}")


@command.command()
@study_argument
@click.argument("names", nargs=-1)
@click.option("--items", metavar="FILE", help="A table, a .txt list or a folder of images.")
@click.option("--key", metavar="COLUMN", help="The key of the table of items.")
def add(path: Path, names: tuple[str, ...], items: str | None, key: str | None) -> None:
    """Add the items NAMES, or those in --items. A retired item's name brings it back."""
    from preflearn.study.materials import gather
    from preflearn.study.study import Study

    if bool(names) == (items is not None):
        raise click.UsageError("Give either NAMES or --items.")
    if len(names) == 1 and Path(names[0]).suffix.lower() in (".csv", ".tsv", ".txt", ".xlsx"):
        raise click.UsageError(f"{quoted(names[0])} looks like a file. Give it with --items.")
    study, materials = Study(path), gather(names or items, options=ReadOptions(key=key))
    note(*materials.notes)
    study.add_items(materials)
    click.echo(f"Added {counted(len(materials.table), 'item')}.")


@command.command()
@study_argument
@click.argument("items", nargs=-1, required=True)
def retire(path: Path, items: tuple[str, ...]) -> None:
    """Ask no more about ITEMS. Their votes are kept, and `add` brings them back."""
    from preflearn.study.study import Study

    Study(path).retire(items)
    click.echo(f"Retired {counted(len(set(items)), 'item')}.")


@command.command()
@study_argument
@click.option(
    "--host",
    default="127.0.0.1",
    help="The address to listen on. The default is for this machine alone. 0.0.0.0 is for the "
    "whole network, and the links then hold secret tokens.",
)
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8000, help="8000, or 0 for any free port."
)
@click.option(
    "--public-url",
    metavar="URL",
    help="Where judges reach the study through a proxy or tunnel. The links then hold tokens.",
)
@click.option(
    "--new-links", is_flag=True, help="Make new tokens, so that earlier links stop working."
)
def serve(path: Path, host: str, port: int, public_url: str | None, new_links: bool) -> None:
    """Serve the judges' page and the results page, until Ctrl+C."""
    from preflearn.study import server
    from preflearn.study.access import Access
    from preflearn.study.study import Study

    def announce(judges: str, results: str) -> None:
        click.echo(f"Judges:  {printable(judges)}\nResults: {printable(results)}")
        if access.needs_tokens:
            note("Send the first link to the judges, and keep the second to yourself.")
        else:
            note("Only this machine can open these links. For others, add --host 0.0.0.0.")
        note("Each answer is saved as it comes. Stop with Ctrl+C.")

    study, access = Study(path), Access(host, public_url)
    server.serve(study, access, port, announce, new_links=new_links)


@command.command()
@study_argument
@click.option("--judge", help="Who is answering. The default is your login name.")
def ask(path: Path, judge: str | None) -> None:
    """Answer questions in the terminal."""
    from preflearn.study.study import Study
    from preflearn.study.terminal import interview, login_name

    interview(Study(path), login_name() if judge is None else judge)


@command.command()
@study_argument
@output_flags
def status(path: Path, format: str | None, output: Path | None) -> None:
    """Say how far the study has come, and whether it has settled."""
    from preflearn.study.study import Study

    found = Study(path).status()
    document = asdict(found)
    columns = {key: [value] for key, value in document.items() if key != "judges"}
    fields = ("judge", "left", "right", "tie", "skip")
    judges = {field: [getattr(judge, field) for judge in found.judges] for field in fields}
    emit(format, output, {"status": columns, "judges": judges}, text=found, document=document)


@command.command()
@study_argument
@click.option("--skips", is_flag=True, help="Include skipped questions, with a blank outcome.")
@output_flags
def export(path: Path, skips: bool, format: str | None, output: Path | None) -> None:
    """Write out the votes, by default as CSV.

    first is the left item. outcome is 1 if it won, 0 if it lost, and 0.5 for a tie.
    """
    from preflearn.study.export import export_votes
    from preflearn.study.study import Study

    votes = export_votes(Study(path), skips=skips)
    note(*votes.notes)
    emit(choose_format(format, output, "csv"), output, {"votes": votes.columns}, text=votes)
