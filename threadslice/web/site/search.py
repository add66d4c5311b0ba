"""Writes the words that `search.js` looks through.

They are scripts, since a page that was opened from a folder may load nothing else.
"""

from typing import Any

import orjson

from threadslice.exports.folder import Folder

_PART_BYTES = 1 << 20


class SearchData:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._lines = bytearray()
        self.parts = 0

    def add(self, post: dict[str, Any]) -> None:
        self._lines += b"add(%s)\n" % orjson.dumps(post)
        if len(self._lines) >= _PART_BYTES:
            self.flush()

    def flush(self) -> None:
        if not self._lines:
            return
        self.parts += 1
        with self._folder.file(f"search/{self.parts}.js") as file:
            file.write(self._lines)
        self._lines.clear()
