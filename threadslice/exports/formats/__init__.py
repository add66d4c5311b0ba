"""A module a format, with a function `write(corpus, file)` or `write(corpus, folder)`."""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import IO

from slicecore.errors import UsageError
from threadslice.exports.corpus import Corpus
from threadslice.exports.folder import Folder


@dataclass(frozen=True)
class Format:
    """`file_name` is what its one file is called inside a folder. Without one, it writes many."""

    name: str
    file_name: str | None
    is_binary: bool = False

    def write(self, corpus: Corpus, out: IO[bytes] | Folder) -> None:
        import_module(f"{__name__}.{self.name.replace('-', '_')}").write(corpus, out)


FORMATS = {
    each.name: each
    for each in (
        Format("jsonl", "posts.jsonl"),
        Format("csv", "posts.csv"),
        Format("parquet", "posts.parquet", is_binary=True),
        Format("text", None),
        Format("mbox", "posts.mbox"),
        Format("convokit", None),
        Format("trec", "posts.trec"),
        Format("wacz", "captures.wacz", is_binary=True),
        Format("urls", "urls.txt"),
        Format("reply-edges", "reply-edges.csv"),
        Format("link-edges", "link-edges.csv"),
    )
}
_OTHER_NAMES = {"txt": "text", "ndjson": "jsonl", "trectext": "trec"}
_BY_ENDING = ("csv", "parquet", "mbox", "trec", "wacz")


def format_named(name: str | None, out: str | Path) -> Format:
    """Without a name, the format that `out` ends in."""
    known = ", ".join(FORMATS)
    if name is None:
        ending = Path(str(out).lower().removesuffix(".gz")).suffix[1:]
        if ending not in (*_BY_ENDING, "", "jsonl", "ndjson", "json"):
            raise UsageError(f"{out} does not say which format to write. Add --format: {known}")
        name = ending if ending in _BY_ENDING else "jsonl"
    spelled = name.strip().lower().replace("_", "-")
    if (spelled := _OTHER_NAMES.get(spelled, spelled)) not in FORMATS:
        raise UsageError(f"--format: unknown format {name!r}: use one of {known}")
    return FORMATS[spelled]
