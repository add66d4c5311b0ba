"""Copies posts' files from the snapshot into the site, each once."""

import shutil
from tempfile import TemporaryFile

from storage.database import Database
from storage.read.files import StoredFile, UnreadableFile, file_chunks
from storage.scratch import SortedFile
from threadslice.exports.folder import Folder
from threadslice.web.pages.files import saved_name


class FileCopies:
    def __init__(self, database: Database, folder: Folder, written: SortedFile) -> None:
        self._database = database
        self._folder = folder
        self._written = written
        self.unreadable = 0

    def path_of(self, file: StoredFile) -> str | None:
        """Return a file's path in the site, or None if the snapshot's copy is damaged."""
        path = f"files/{saved_name(file)}"
        if path not in self._written:
            self._written.add(path, path if self._copy(str(file.digest), path) else "")
        return self._written.get(path) or None

    def _copy(self, digest: str, path: str) -> bool:
        with TemporaryFile() as whole:  # Damage may show only after the last byte.
            try:
                whole.writelines(file_chunks(self._database, digest))
            except UnreadableFile:
                self.unreadable += 1
                return False
            whole.seek(0)
            with self._folder.file(path) as copy:
                shutil.copyfileobj(whole, copy)
        return True
