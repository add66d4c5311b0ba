"""`threadslice.release`"""

import re
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Unpack

from slicecore.errors import ThreadsliceError, UsageError
from storage.database import Database
from threadslice.exports import Exported
from threadslice.exports.corpus import Corpus
from threadslice.exports.filters import Wanted, checked_filters
from threadslice.exports.key_file import default_key_file
from threadslice.output.files import STANDARD_OUTPUT, checked_path, new_folder, plain_errors
from threadslice.releases import bag
from threadslice.releases.documents import Credit, write_documents
from threadslice.releases.tables import Rows
from threadslice.releases.writing import Draft

_DOI = re.compile(r"(?:(?:https?://)?(?:dx\.)?doi\.org/|doi: ?)?(10\.\d{4,9}/[\w:/.()-]+)", re.I)


def release(
    db: str | Path = "snapshot.db",
    *,
    out: str | Path,
    text: bool = True,
    title: str | None = None,
    creator: str | Sequence[str] = (),
    doi: str | None = None,
    pseudonymise: bool = False,
    key_file: str | Path | None = None,
    **filters: Unpack[Wanted],
) -> Exported:
    """Write the snapshot, or a part of it, as a folder that is ready to deposit.

    The arguments are the command's flags, and `text=False` is `--no-text`. The filters are those
    of `export`. If it fails, `out` is left as it was.
    """
    if key_file and not pseudonymise:
        raise UsageError("--key-file does nothing alone: add --pseudonymise")
    credit = _credit(title, creator, doi)
    with Database(db) as database, plain_errors(database), ExitStack() as resources:
        corpus = Corpus(database, checked_filters(database, **filters), "release")
        key_path = Path(key_file or default_key_file(database)).expanduser()
        path = _destination(database, out, key_path)
        key = corpus.pseudonymise(key_path, resources) if pseudonymise else None
        with new_folder(path, database.is_private) as folder:
            draft = Draft(corpus, Rows(text, key), folder)
            draft.write_tables()
            if not corpus.post_counts:
                raise UsageError(f"{corpus.notes[-1]} A release needs at least one.")
            write_documents(draft, credit)
            bag.seal(folder)
        if database.is_private:
            corpus.notes.append("The snapshot is private, so only you can read the folder.")
    if not credit.creators:
        corpus.notes.append("CITATION.cff names nobody: add --creator 'Family, Given'.")
    return Exported(corpus.thread_counts.total(), corpus.post_counts.total(), corpus.notes)


def _credit(title: str | None, creator: str | Sequence[str], doi: str | None) -> Credit:
    names = map(str.strip, [creator] if isinstance(creator, str) else creator)
    found = _DOI.fullmatch(doi.strip()) if doi else None
    if doi and not found:
        raise UsageError(f"--doi: {doi!r} is no DOI such as 10.5281/zenodo.1234")
    creators = list(dict.fromkeys(filter(None, names)))
    return Credit(title and " ".join(title.split()), creators, found[1] if found else None)


def _destination(database: Database, out: str | Path, key_path: Path) -> Path:
    if out == STANDARD_OUTPUT:
        raise UsageError("A release is a folder: name one with --out")
    path = checked_path(database, out, [key_path])
    if key_path.resolve().is_relative_to(path) or not _is_replaceable(path):
        raise UsageError(
            f"--out: {out} holds something other than an unchanged release, or would hold the "
            "key. Name a new folder."
        )
    return path


def _is_replaceable(path: Path) -> bool:
    if not path.exists():
        return True
    if not path.is_dir() or path == Path.cwd():
        return False
    try:
        return not any(path.iterdir()) or bool(bag.checked_files(path, allow_downloads=False))
    except ThreadsliceError:
        return False
