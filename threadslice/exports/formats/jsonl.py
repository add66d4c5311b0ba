"""A line of JSON per post."""

from typing import IO

import orjson

from threadslice.exports.corpus import Corpus
from threadslice.exports.rows import post_row


def write(corpus: Corpus, file: IO[bytes]) -> None:
    options = orjson.OPT_APPEND_NEWLINE | orjson.OPT_UTC_Z
    for thread, post in corpus.posts():
        file.write(orjson.dumps(post_row(thread, post), option=options))
