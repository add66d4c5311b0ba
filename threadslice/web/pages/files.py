"""Names the copies of posts' files so that none can run a script, and places them in a post."""

import mimetypes
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import PurePosixPath

from storage.read.files import StoredFile

# A browser goes by the ending, or by the type that a server derives from it. So a file keeps its
# ending only if that is known to be harmless: HTML, SVG and XML are saved as text.
PICTURE_ENDINGS = frozenset(".avif .bmp .gif .jpeg .jpg .png .webp".split())
_OTHER_ENDINGS = frozenset(
    ".7z .avi .bz2 .csv .doc .docx .epub .flac .gz .mid .mkv .mov .mp3 .mp4 .mpg .odp .ods .odt "
    ".ogg .pdf .ppt .pptx .psd .rar .rtf .tar .tgz .tif .tiff .txt .wav .webm .wmv .xls .xlsx .xz "
    ".zip".split()
)
_TYPES = mimetypes.MimeTypes()  # Python's own table, so that names do not depend on the machine.
_TYPES.add_type("image/webp", ".webp")


def saved_name(file: StoredFile) -> str:
    media_type = (file.media_type or "").lower()
    endings = (_TYPES.guess_extension(media_type), PurePosixPath(file.name or "").suffix.lower())
    for ending in endings:
        if ending in PICTURE_ENDINGS or ending in _OTHER_ENDINGS:
            return f"{file.digest}{ending}"
    is_text = media_type.startswith("text/") or media_type.endswith("xml")
    return f"{file.digest}{'.txt' if is_text else '.bin'}"


@dataclass
class ShownFile:
    """`address` is None if there is no copy."""

    file: StoredFile
    address: str | None

    @property
    def is_picture(self) -> bool:
        return PurePosixPath(self.address or "").suffix in PICTURE_ENDINGS


class PostFiles:
    """Gives a post's body the copies that it links to, and then lists what it did not show."""

    def __init__(
        self, files: list[StoredFile], copy_of: Callable[[StoredFile], str | None]
    ) -> None:
        self._files = {file.url: file for file in files}
        self._copy_of = copy_of
        self._embedded: set[str] = set()

    def address(self, url: str) -> str | None:
        return self._shown(self._files[url]).address if url in self._files else None

    def picture(self, url: str) -> str | None:
        if url not in self._files:
            return None
        self._embedded.add(url)
        shown = self._shown(self._files[url])
        return shown.address if shown.is_picture else None

    def listed(self) -> list[ShownFile]:
        listed = []
        for url, file in self._files.items():
            is_embedded = url in self._embedded
            if file.inline and not is_embedded and url.startswith("http"):
                continue  # It stood in a quotation that is withheld.
            shown = self._shown(file)
            if not (is_embedded and shown.is_picture):
                listed.append(shown)
        return listed

    def _shown(self, file: StoredFile) -> ShownFile:
        return ShownFile(file, self._copy_of(file) if file.digest else None)
