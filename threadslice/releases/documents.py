"""Writes the files that describe a release: its card, data sheet, terms, citation and config."""

import re
from dataclasses import dataclass
from typing import Any

import orjson
import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined

from storage.read.yields import YIELD_HEADER, yield_table
from threadslice.cli.terminal import printable
from threadslice.exports.rows import one_line
from threadslice.releases.layout import DESCRIPTION, TABLES, shard_folder
from threadslice.releases.tables import feature
from threadslice.releases.writing import Draft

_PAGES = ("README.md", "DATASHEET.md", "LICENSES.md")
_MARKUP = re.compile(r"[\\`*_\[\]<>|&#~$]")


@dataclass(frozen=True)
class Credit:
    """How a release is cited. A creator is `Family, Given`, or the name of a group."""

    title: str | None
    creators: list[str]
    doi: str | None


def write_documents(draft: Draft, credit: Credit) -> None:
    described = draft.description()
    title = credit.title or _default_title(described["window"])
    config = draft.config(described)
    facts = {
        "title": title,
        "release": described,
        "draft": draft,
        "config": config,
        "yield_header": YIELD_HEADER,
        "yields": yield_table(draft.sources),
        "variables": sorted(set(re.findall(r"\$\{(\w+)\}", str(config)))),
    }
    files = {name: _templates.get_template(name).render(facts) for name in _PAGES}
    files["README.md"] = f"---\n{_yaml(_card(title, draft))}---\n\n{files['README.md']}"
    files["CITATION.cff"] = _yaml(_citation(title, credit))
    files["config.yaml"] = "# README.md says how to rebuild the corpus from this.\n" + _yaml(config)
    files[DESCRIPTION] = orjson.dumps(described, option=orjson.OPT_INDENT_2).decode() + "\n"
    for name, text in files.items():
        (draft.folder / name).write_bytes(text.encode(errors="replace"))


def _default_title(window: dict[str, str] | None) -> str:
    since = f" from {window['from'][:10]}" if window else ""
    return f"A snapshot of online discussion{since}"


def _card(title: str, draft: Draft) -> dict[str, Any]:
    """Return the header of a Hugging Face data set card. A loader refuses a table without rows."""
    tables = [table for table in TABLES if table in draft.columns]
    return {
        "pretty_name": title,
        "license": "other",
        "license_name": "per-source",
        "license_link": "LICENSES.md",
        "configs": [
            {
                "config_name": table,
                "data_files": f"{shard_folder(table)}*.jsonl.gz",
                "default": table == "posts",
            }
            for table in tables
        ],
        "dataset_info": [
            {"config_name": table, "features": list(map(feature, draft.columns[table]))}
            for table in tables
        ],
    }


def _citation(title: str, credit: Credit) -> dict[str, Any]:
    return {
        "cff-version": "1.2.0",
        "message": "If you use this corpus, please cite it as below.",
        "type": "dataset",
        "title": title,
        "authors": list(map(_author, credit.creators or ["Anonymous"])),
        **({"doi": credit.doi} if credit.doi else {}),
    }


def _author(creator: str) -> dict[str, str]:
    family, _, given = map(str.strip, creator.partition(","))
    return {"family-names": family, "given-names": given} if family and given else {"name": creator}


def _yaml(value: dict[str, Any]) -> str:
    return yaml.safe_dump(value, sort_keys=False, allow_unicode=True)


def _as_markdown(value: object) -> str:
    """Escape what a template prints, so that harvested text stays text."""
    if isinstance(value, int):
        return f"{value:,}"
    return "–" if value is None else _MARKUP.sub(r"\\\g<0>", printable(one_line(str(value))))


_templates = Environment(
    loader=PackageLoader("threadslice.releases"),
    undefined=StrictUndefined,
    finalize=_as_markdown,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
