"""Write the API and command references from the docstrings: `python docs/generate.py`."""

import inspect
import re
from pathlib import Path

import click

import preflearn
from preflearn.cli.help import LongCommand
from preflearn.cli.main import main

FOLDER = Path(__file__).parent / "reference"
NOTICE = "<!-- Written by docs/generate.py. Edit the docstrings, and run it. -->"


def public_objects():
    """Each public class or function, by its name under `preflearn`."""
    for name in preflearn.__all__:
        value = getattr(preflearn, name)
        if inspect.ismodule(value):
            yield from ((f"{name}.{inner}", getattr(value, inner)) for inner in value.__all__)
        else:
            yield name, value


def own_members(cls):
    """The public methods and properties that preflearn gives a class."""
    ours = [base for base in cls.__mro__ if base.__module__.startswith("preflearn")]
    names = {name for base in ours for name in vars(base) if not name.startswith("_")}
    for name in sorted(names - set(getattr(cls, "__dataclass_fields__", ()))):
        if not re.fullmatch(r"set_\w+_request", name):  # scikit-learn adds these to subclasses
            yield name, getattr(cls, name)


def parameters(function):
    if inspect.isclass(function) and issubclass(function, BaseException):
        return []
    found = inspect.signature(function).parameters.values()
    return [p.replace(annotation=p.empty) for p in found if p.name != "self"]


def commands(group=main, path="preflearn"):
    """Each command with its full name, groups before their members."""
    yield path, group
    if isinstance(group, click.Group):
        context = click.Context(group)
        for name in group.list_commands(context):
            yield from commands(group.get_command(context, name), f"{path} {name}")


def entry(level, name, value):
    summary, _, rest = (inspect.getdoc(value) or "").partition("\n\n")
    call = f"{name.rpartition('.')[2]}{inspect.Signature(parameters(value))}"
    parts = [f"{'#' * level} {name}", f"`{call}`", summary]
    return "\n\n".join([*parts, f"```text\n{rest}\n```"] if rest else parts)


def api_page():
    objects = dict(public_objects())
    index = " · ".join(f"[{name}](#{name.lower().replace('.', '')})" for name in objects)
    parts, described = ["# API reference", NOTICE, index], {}
    for name, value in objects.items():
        parts.append(entry(2, name, value))
        shared = []
        for member, method in own_members(value) if inspect.isclass(value) else ():
            if not callable(method):
                continue
            first = described.setdefault(getattr(method, "__func__", method), f"{name}.{member}")
            if first == f"{name}.{member}":
                parts.append(entry(3, first, method))
            else:
                shared.append(f"[`{member}`](#{first.lower().replace('.', '')})")
        if shared:
            parts.append(f"`{name}` also has {', '.join(shared)}.")
    return "\n\n".join(parts) + "\n"


def options_table(options, context):
    rows = ["| Option | Does |", "|---|---|"]
    for option in options:
        flags, text = option.get_help_record(context)
        cells = (f"`{flags}`", re.sub(r"  +\[.*\]$", "", text))
        rows.append("| {} | {} |".format(*(cell.replace("|", "\\|") for cell in cells)))
    return "\n".join(rows)


def commands_page():
    parts = ["# Command reference", NOTICE]
    for path, command in commands():
        parts += [f"## {path}", inspect.cleandoc(command.help).replace("\b\n", "")]
        if isinstance(command, click.Group):
            continue
        words = [p.human_readable_name for p in command.params if isinstance(p, click.Argument)]
        parts.append(f"```text\n{' '.join([path, *words])} [OPTIONS]\n```")
        context = click.Context(command, help_option_names=[])
        if not isinstance(command, LongCommand):
            options = [param for param in command.params if isinstance(param, click.Option)]
            parts.append(options_table(options, context))
            continue
        examples = "".join(f"preflearn {example}\n" for example in command.examples)
        parts += ["### Examples", f"```text\n{examples}```"] if examples else []
        for heading, options in command.groups(context).items():
            parts += [f"### {heading}", options_table(options, context)]
    return "\n\n".join(parts) + "\n"


PAGES = {"api.md": api_page, "commands.md": commands_page}

if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for file, page in PAGES.items():
        (FOLDER / file).write_text(page(), encoding="utf-8")
