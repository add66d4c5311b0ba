"""`threadslice.export`"""

import os
import sys
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from slicecore.errors import UsageError
from slicecore.typed_dates import When
from storage.database import Database
from storage.read.query import Names
from threadslice.exports import manifest
from threadslice.exports.corpus import Corpus
from threadslice.exports.filters import checked_filters
from threadslice.exports.folder import Folder
from threadslice.exports.formats import FORMATS, ExportFormat, format_named
from threadslice.exports.key_file import default_key_file
from threadslice.output.files import (
    STANDARD_OUTPUT,
    checked_path,
    new_file,
    new_folder,
    plain_errors,
)


@dataclass(frozen=True)
class Exported:
    """What an export covers. `notes` are what its user should know, such as gaps in a source."""

    threads: int
    posts: int
    notes: list[str]


def export(
    db: str | Path = "snapshot.db",
    *,
    format: str | None = None,
    out: str | Path = STANDARD_OUTPUT,
    document: str = "post",
    source: Names = (),
    forum: Names = (),
    author: Names = (),
    start: When | None = None,
    end: When | None = None,
    match: Names = (),
    unit: str | None = None,
    drop_deleted: bool = False,
    keep_deleted: bool = False,
    sample: int | str | None = None,
    seed: int = 0,
    stratify: Names = (),
    evenly: bool = False,
    pseudonymise: bool = False,
    key_file: str | Path | None = None,
) -> Exported:
    """Write the snapshot, or a part of it, to a file, a folder, or standard output for `-`.

    The arguments are the command's flags; `start` and `end` are `--from` and `--to`. Without
    `format`, the ending of `out` decides. If it fails, `out` is left as it was. A deleted post
    keeps its row, but its words and author are withheld unless `keep_deleted` is given.
    """
    chosen = format_named(format, out)
    _check_privacy(chosen, pseudonymise, key_file)
    with Database(db) as database, plain_errors(database), ExitStack() as resources:
        filters = checked_filters(
            database,
            source=source,
            forum=forum,
            author=author,
            start=start,
            end=end,
            match=match,
            unit=unit,
            drop_deleted=drop_deleted,
            keep_deleted=keep_deleted,
            sample=sample,
            seed=seed,
            stratify=stratify,
            evenly=evenly,
        )
        key_path = Path(key_file or default_key_file(database)).expanduser()
        path, is_folder = _destination(database, chosen, out, key_path)
        corpus = Corpus(database, filters, chosen.name)
        corpus.document = _checked_document(chosen, document)
        is_packed = is_folder or str(out).lower().endswith(".gz")
        corpus.packs_records = chosen.name == "warc" and is_packed
        if pseudonymise:
            corpus.pseudonymise(key_path, resources)
        if path and is_folder:
            _write_folder(corpus, chosen, path)
        else:
            _write_file(corpus, chosen, path)
        return Exported(corpus.thread_counts.total(), corpus.post_counts.total(), corpus.notes)


def _checked_document(chosen: ExportFormat, document: str) -> str:
    spelled = document.strip().lower().removesuffix("s")
    if spelled not in ("post", "thread"):
        raise UsageError(f"--document: use post or thread, not {document!r}")
    if spelled == "thread" and not chosen.has_documents:
        able = ", ".join(each.name for each in FORMATS.values() if each.has_documents)
        raise UsageError(f"--document is not for --format {chosen.name}, but for {able}")
    return spelled


def _check_privacy(chosen: ExportFormat, pseudonymise: bool, key_file: str | Path | None) -> None:
    if key_file and not pseudonymise:
        raise UsageError("--key-file does nothing alone: add --pseudonymise")
    if pseudonymise and chosen.name in ("wacz", "urls"):
        raise UsageError(
            f"--format {chosen.name} leads straight to the original pages, so it cannot be "
            "pseudonymised. Choose another format."
        )


def _check_standard_output(chosen: ExportFormat) -> None:
    if chosen.file_name is None:
        raise UsageError(f"--format {chosen.name} writes a folder: name one with --out")
    if chosen.is_binary and sys.stdout.isatty():
        raise UsageError(f"--format {chosen.name} is not text: name a file with --out")


def _destination(
    database: Database, chosen: ExportFormat, out: str | Path, key_path: Path
) -> tuple[Path | None, bool]:
    """Return the path to write, or None for standard output, and whether it is a folder."""
    if out == STANDARD_OUTPUT:
        _check_standard_output(chosen)
        return None, False
    path = checked_path(database, out, [key_path])
    if chosen.is_binary and path.suffix.lower() == ".gz":
        raise UsageError(f"--format {chosen.name} is compressed already: take .gz off --out")
    is_folder = chosen.file_name is None or path.is_dir() or str(out).endswith(("/", os.sep))
    if not is_folder:
        return path, False
    if not manifest.is_replaceable(path):
        raise UsageError(
            f"--out: {out} holds something other than an unchanged export. Name a new folder."
        )
    if key_path.resolve().is_relative_to(path):
        raise UsageError("The key must not be published: put --key-file outside the --out folder")
    return path, True


def _write_folder(corpus: Corpus, chosen: ExportFormat, path: Path) -> None:
    with new_folder(path, corpus.database.is_private) as draft, Folder(draft) as folder:
        if chosen.file_name:
            with folder.file(chosen.file_name) as file:
                chosen.write(corpus, file)
        else:
            chosen.write(corpus, folder)
        if corpus.pseudonymiser:
            corpus.pseudonymiser.check.search_folder(draft)
        with (draft / manifest.NAME).open("wb") as file:
            manifest.write(corpus, folder.entries(), file)


def _write_file(corpus: Corpus, chosen: ExportFormat, path: Path | None) -> None:
    if path:
        manifest.check_beside(corpus, path)
    with new_file(path, corpus.database.is_private, is_packed=corpus.packs_records) as file:
        if corpus.pseudonymiser:
            with corpus.pseudonymiser.check.holding_back(str(chosen.file_name), file) as draft:
                chosen.write(corpus, draft)
                corpus.description()  # A leak in the manifest must also stop the file.
        else:
            chosen.write(corpus, file)
    if path and path.is_file():
        manifest.write_beside(corpus, path)
