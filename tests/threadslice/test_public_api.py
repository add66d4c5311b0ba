"""Pins what users' programs rely on. To pin a new name, run this file as a module."""

import inspect
import re
from pathlib import Path

import click

import threadslice
from tests.support import ROOT
from threadslice.cli import main
from threadslice.config.adapters import adapter_class, source_types

PINNED = Path(__file__).with_name("public_api.txt")


def names(module):
    for name in module.__all__:
        thing, full = getattr(module, name), f"{module.__name__}.{name}"
        yield full
        if inspect.ismodule(thing):
            yield from names(thing)
        elif inspect.isfunction(thing) or hasattr(thing, "__dataclass_fields__"):
            yield from parameters(full, thing)


def parameters(name, function):
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        is_placed = each.kind == each.POSITIONAL_OR_KEYWORD
        if not each.name.startswith("_"):
            yield f"{name}({each.name})" + (f" at {place}" if is_placed else "")


def commands(group=main, path="threadslice"):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        yield f"{path} {name}", command
        if isinstance(command, click.Group):
            yield from commands(command, f"{path} {name}")


def surface():
    yield from names(threadslice)
    for path, command in commands():
        yield path
        options = (param for param in command.params if isinstance(param, click.Option))
        yield from (f"{path} {flag}" for option in options for flag in option.opts)
    common = threadslice.SourceSettings.model_fields
    yield from (f"source: {key}" for key in common)
    for kind in source_types():
        yield from (
            f"{kind}: {key}"
            for key in adapter_class(kind).Settings.model_fields
            if key not in common
        )


def test_nothing_pinned_has_gone_and_nothing_new_is_unpinned():
    assert sorted(surface()) == PINNED.read_text(encoding="utf-8").splitlines()


def test_the_docs_list_every_public_name():
    listed = set(re.findall(r"`(\w+)`", (ROOT / "docs/python.md").read_text(encoding="utf-8")))
    assert set(threadslice.__all__) - listed == {"__version__"}


def test_every_command_has_an_example():
    assert [path for path, command in commands() if path not in command.help] == []


if __name__ == "__main__":
    PINNED.write_text("".join(f"{line}\n" for line in sorted(surface())), encoding="utf-8")
