"""Answering a study in the terminal."""

import getpass
import shutil
import sys
import textwrap

import click

from preflearn.errors import PreferenceDataError
from preflearn.study.contents import Card
from preflearn.study.screen import Screen, screen_of
from preflearn.study.study import AlreadyAnswered, Study, file_of
from preflearn.support.text import counted, printable

_ARROWS = {"\x1b[D": "left", "\x1b[C": "right", "\x1b[B": "tie"}
_WINDOWS_ARROWS = {"\xe0K": "left", "\xe0M": "right", "\xe0P": "tie"}
_WORDS = ("left", "right", "tie", "skip", "undo", "quit")
_REPLIES = {
    **{key: word for word in _WORDS for key in (word, word[0])},
    "1": "left",
    "2": "right",
    "=": "tie",
    **_ARROWS,
    **_WINDOWS_ARROWS,
}


def interview(study: Study, judge: str) -> None:
    """Put questions to `judge` until there are no more, or the judge quits."""
    settings = file_of(study).settings
    choices = (*settings.answers, "undo", "quit")
    keys = "1 or 2 choose" + "".join(f", {word[0]} {word}" for word in choices[2:])
    while (screen := screen_of(study, judge)).question is not None:
        progress = _progress(screen, settings.per_judge)
        click.echo(f"\n{click.style(printable(settings.prompt), bold=True)}  {progress}")
        for key, card in zip("12", screen.cards, strict=True):
            click.echo(_shown(key, card))
        while (reply := _read(f"{keys}: ")) not in choices:
            click.echo("That is none of the keys.")
        if reply == "quit":
            break
        if reply == "undo":
            click.echo("Took back your last answer." if study.undo(judge) else "Nothing to undo.")
            continue
        try:
            study.tell(screen.question, reply)
        except AlreadyAnswered:
            click.echo("You had answered that question elsewhere. That answer stands.")
    click.echo(f"\nThank you. The study has {counted(screen.n_votes, 'vote')} of yours.")


def login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        raise PreferenceDataError("Say who is answering, with --judge NAME.") from None


def _progress(screen: Screen, quota: int | None) -> str:
    if quota is not None:
        return f"({screen.n_votes + 1} of {quota})"
    settled = "; the result has settled, so you may stop" if screen.settled else ""
    return f"({screen.n_votes} answered{settled})"


def _shown(key: str, card: Card) -> str:
    width = max(shutil.get_terminal_size().columns - 6, 20)
    lines = [printable(card.name)] if card.name else []
    for line in (card.text or "").expandtabs(4).splitlines():
        lines += textwrap.wrap(printable(line), width) or [""]
    if card.has_image:
        lines.append("(an image, which only the web page shows)")
    return f"  {click.style(key, bold=True)}  " + "\n     ".join(lines)


def _read(prompt: str) -> str | None:
    """Take one key from a person, or one line from a pipe. The end of input is a wish to quit."""
    click.echo(prompt, nl=False)
    try:
        typed = click.getchar() if sys.stdin.isatty() else sys.stdin.readline() or "q"
    except (EOFError, KeyboardInterrupt):
        typed = "q"
    reply = _REPLIES.get(typed) or _REPLIES.get(typed.strip().lower())
    click.echo(reply or "")
    return reply
