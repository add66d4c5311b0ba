"""Generates the manual's reference from the code.

`python docs/reference.py` rewrites the parts of pages that are marked `generated`. MkDocs loads
this file as a hook, which also fills in the longer parts that are marked `on the site`.
"""

import ast
import html
import inspect
import re
from collections import defaultdict
from enum import Enum
from functools import cache
from pathlib import Path
from typing import Literal, get_args, get_origin

import click

import threadslice
from slicecore.settings import NetworkSettings, SourceSettings
from storage import schema
from threadslice.cli import COMMANDS_BY_JOB, main
from threadslice.config.adapters import adapter_class, source_types
from threadslice.config.job import _TopSettings

_GENERATED = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
_ON_THE_SITE = re.compile(r"<!-- on the site: (\w+) -->")
_INTERNAL_KEYS = {"select_is_default"}


def _quoted(names):
    return ", ".join(f"`{name}`" for name in names)


def _table(headings, rows):
    header = f"| {' | '.join(headings)} |\n{'|---' * len(headings)}|\n"
    return header + "".join(f"| {' | '.join(row)} |\n" for row in rows)


@cache
def _descriptions(settings):
    """Return the docstring that follows each key of a settings class or of its bases."""
    found = {}
    for base in reversed(settings.__mro__):
        if not issubclass(base, NetworkSettings):
            continue
        [definition] = ast.parse(inspect.getsource(base)).body
        for key, after in zip(definition.body, definition.body[1:], strict=False):
            if isinstance(key, ast.AnnAssign) and isinstance(after, ast.Expr):
                found[key.target.id] = " ".join(after.value.value.split())
    return found


def _choices(annotation):
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    if inspect.isclass(annotation) and issubclass(annotation, Enum):
        return [member.value for member in annotation]
    return [choice for part in get_args(annotation) for choice in _choices(part)]


def _default(field):
    if field.is_required():
        return "required"
    if isinstance(field.default, int | float | str):
        return f"`{str(field.default).lower().removesuffix('.0')}`"
    return ""


def _key_rows(settings, without=None):
    """Return a row for each key of a settings class, except those that `without` has too."""
    shared = _key_rows(without) if without else ()
    rows = []
    for key, field in settings.model_fields.items():
        if key in _INTERNAL_KEYS:
            continue
        if key not in _descriptions(settings):
            raise ValueError(f"{settings.__name__}.{key} needs a docstring below it")
        meaning = _descriptions(settings)[key]
        choices = _choices(field.annotation)
        if not all(f"`{choice}`" in meaning for choice in choices):
            meaning += f" One of {_quoted(choices)}."
        rows.append((f"`{key}`", _default(field), meaning))
    return tuple(row for row in rows if row not in shared)


def config():
    sections = {
        "At the top": _key_rows(_TopSettings, without=NetworkSettings),
        "At the top, or in one source": _key_rows(NetworkSettings),
        "In every source": _key_rows(SourceSettings, without=NetworkSettings),
    }
    types_by_rows = defaultdict(list)
    for name in source_types():
        adapter = adapter_class(name)
        if adapter.__module__.startswith("harvesters."):
            types_by_rows[_key_rows(adapter.Settings, without=SourceSettings)].append(name)
    for rows, names in types_by_rows.items():
        sections[f"Type {_quoted(names)}"] = rows
    return "\n".join(
        f"## {title}\n\n"
        + (_table(("Key", "Default", "Meaning"), rows) if rows else "It has no further keys.\n")
        for title, rows in sections.items()
    )


def tables():
    rows = [
        (f"`{table.name}`", _quoted(table.columns.keys()))
        for table in (schema.threads, schema.posts, *schema.metadata.tables.values())
        if table not in (schema.all_threads, schema.all_posts)
    ]
    for view, table in ((schema.threads, schema.all_threads), (schema.posts, schema.all_posts)):
        hidden = [column.name for column in table.columns if column.name not in view.columns]
        rows.append((f"`{table.name}`", f"The stored ones of `{view.name}`, and {_quoted(hidden)}"))
    return _table(("Table or view", "Columns"), rows)


def _public():
    for name in threadslice.__all__:
        yield name, getattr(threadslice, name)
    for name in threadslice.seeds.__all__:
        yield f"seeds.{name}", getattr(threadslice.seeds, name)


def _kind(value):
    if inspect.isfunction(value):
        return "Functions"
    if not inspect.isclass(value):
        return "Others"
    return "Exceptions" if issubclass(value, Exception) else "Classes"


def names():
    kinds = {"Functions": [], "Classes": [], "Exceptions": [], "Others": []}
    for name, value in _public():
        kinds[_kind(value)].append(name)
    return _table(("Kind", "Names"), [(kind, _quoted(each)) for kind, each in kinds.items()])


def _described(name, value):
    """Return a signature and docstring as lines of Python, with a class's own public members."""
    if isinstance(value, property):
        heading = name
    elif inspect.isclass(value) and issubclass(value, Enum):
        heading = f"{name}: {', '.join(member.name for member in value)}"
    else:
        signature = re.sub(r"<function .*? at 0x\w+>", "...", str(inspect.signature(value)))
        heading = name + re.sub(r"\b(?:[a-z_]+\.)+(?=[A-Za-z])(?![\w.]*')", "", signature)
    docstring = inspect.getdoc(value) or ""
    if docstring.startswith(f"{name}("):  # A dataclass without one gets its signature.
        docstring = ""
    lines = [heading, *(f"    {line}" for line in docstring.splitlines())]
    if inspect.isclass(value):
        for member, each in vars(value).items():
            is_shown = inspect.isfunction(each) or isinstance(each, property)
            if is_shown and not member.startswith("_"):
                lines += ["", *(f"    {line}" for line in _described(member, each))]
    return lines


def _preformatted(text):
    return f'<pre style="white-space: pre-wrap">{html.escape(text)}</pre>\n'


def api():
    parts = []
    for name, value in _public():
        if _kind(value) == "Exceptions" and "__init__" not in vars(value):
            parts.append(f"## {name}\n\n{inspect.getdoc(value)}\n")
        elif _kind(value) != "Others":
            description = "\n".join(_described(name, value))
            parts.append(f"## {name}\n\n{_preformatted(description)}")
    return "\n".join(parts)


def _help_pages(name, parent):
    command = parent.command.get_command(parent, name)
    context = click.Context(command, parent, name, terminal_width=88)
    yield f"### {context.command_path}\n\n{_preformatted(command.get_help(context))}"
    if isinstance(command, click.Group):
        for subcommand in command.list_commands(context):
            yield from _help_pages(subcommand, context)


def commands():
    top = click.Context(main, info_name="threadslice")
    parts = [_preformatted(main.get_help(top))]
    for job, job_commands in COMMANDS_BY_JOB.items():
        parts.append(f"## {job}\n")
        for name in job_commands:
            parts += _help_pages(name, top)
    return "\n".join(parts)


_PARTS = {"config": config, "schema": tables, "names": names, "api": api, "commands": commands}


def regenerated(page):
    """Return a page's text with its generated parts brought up to date."""
    return _GENERATED.sub(lambda part: f"{part[1]}\n{_PARTS[part[2]]()}\n{part[3]}", page)


def on_page_markdown(markdown, **_):
    return _ON_THE_SITE.sub(lambda part: _PARTS[part[1]](), regenerated(markdown))


if __name__ == "__main__":
    for path in Path(__file__).parent.glob("*.md"):
        path.write_text(regenerated(path.read_text(encoding="utf-8")), encoding="utf-8")
