"""A simulated board whose first posts have attachments and pictures."""

import struct
import zlib
from dataclasses import dataclass, field

from tests.support.server import Answer


def png(shade):
    """Return a real picture of one pixel."""

    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    head = chunk(b"IHDR", struct.pack(">IIBBBBB", 1, 1, 8, 0, 0, 0, 0))
    pixels = chunk(b"IDAT", zlib.compress(bytes([0, shade])))
    return b"\x89PNG\r\n\x1a\n" + head + pixels + chunk(b"IEND", b"")


def file(content, media_type="application/octet-stream", name=None):
    named = {"Content-Disposition": f'attachment; filename="{name}"'} if name else {}
    return Answer(content, headers={"Content-Type": media_type, **named})


@dataclass
class MediaBoard:
    """A thread of phpBB 3 with a post for each of `bodies`. `files` answers other paths."""

    bodies: list
    files: dict = field(default_factory=dict)
    head: str = ""

    def __call__(self, asked):
        if asked.path.startswith("/viewtopic.php"):
            return self.page()
        answer = self.files.get(asked.path, Answer("Not found", 404))
        return answer() if callable(answer) else answer

    def page(self):
        posts = "".join(
            f'<div id="p{n}" class="post bg2"><div class="inner"><div class="postbody">'
            f'<h3><a href="#p{n}">Seeds</a></h3><p class="author">by <strong>'
            f'<a href="./memberlist.php?mode=viewprofile&amp;u={n}">member{n}</a></strong>'
            f" &raquo; Thu Mar 01, 2012 10:{n:02} am </p>"
            f'<div class="content">Words of post {n}. {body}</div></div>'
            f'<dl class="postprofile"><dt><img src="./download/file.php?avatar={n}.png"></dt></dl>'
            "</div></div>"
            for n, body in enumerate(self.bodies, 1)
        )
        return (
            f'<!DOCTYPE html><html lang="en"><head><title>Seeds</title>{self.head}</head>'
            '<body id="phpbb" class="section-viewtopic"><div id="page-body">'
            f'<h2><a href="./viewtopic.php?f=2&amp;t=1">Seeds</a></h2>{posts}</div>'
            '<div class="copyright">Powered by phpBB</div>All times are UTC</body></html>'
        )
