"""The export formats. Each module has a `write(corpus, file)` or a `write(corpus, folder)`."""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import IO

from slicecore.errors import UsageError
from threadslice.exports.corpus import Corpus
from threadslice.exports.folder import Folder


@dataclass(frozen=True)
class ExportFormat:
    """A format. `file_name` names its file inside a folder, and is None if it writes many."""

    name: str
    file_name: str | None
    is_binary: bool = False
    has_documents: bool = False

    def write(self, corpus: Corpus, out: IO[bytes] | Folder) -> None:
        import_module(f"{__name__}.{self.name.replace('-', '_')}").write(corpus, out)


FORMATS = {
    each.name: each
    for each in (
        ExportFormat("jsonl", "posts.jsonl"),
        ExportFormat("csv", "posts.csv"),
        ExportFormat("parquet", "posts.parquet", is_binary=True),
        ExportFormat("text", None),
        ExportFormat("html", None),
        ExportFormat("mbox", "posts.mbox"),
        ExportFormat("convokit", None),
        ExportFormat("trec", "posts.trec", has_documents=True),
        ExportFormat("anserini", "documents.jsonl", has_documents=True),
        ExportFormat("warc", "documents.warc.gz", has_documents=True),
        ExportFormat("wacz", "captures.wacz", is_binary=True),
        ExportFormat("urls", "urls.txt"),
        ExportFormat("reply-edges", "reply-edges.csv"),
        ExportFormat("graphml", "replies.graphml"),
        ExportFormat("link-edges", "link-edges.csv", has_documents=True),
    )
}
_OTHER_NAMES = {"txt": "text", "ndjson": "jsonl", "trectext": "trec"}
_BY_ENDING = ("csv", "parquet", "mbox", "trec", "warc", "wacz", "graphml")


def format_named(name: str | None, out: str | Path) -> ExportFormat:
    """Return the format of that name or, without one, the format that `out` ends in."""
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
