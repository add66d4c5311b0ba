"""Scores `own_text` and `quotes` of a snapshot against a recorded board's truth.

python benchmarks/own_words.py ../shared/boards/phpbb snapshot.db
"""

import json
import lzma
import sys
from collections import Counter
from pathlib import Path
from typing import Any

import threadslice


def squeezed(text: str) -> str:
    return "".join(text.split())


def has_own_text(own_text: str, true: dict[str, Any]) -> bool:
    """The truth keeps a post's code apart from its text, and engines put a label above code."""
    found, wanted = squeezed(own_text), squeezed(true["text"])
    if "code" not in true:
        return found == wanted
    return found.replace(squeezed(true["code"]), "") == wanted


def main(board: Path, db: str) -> None:
    with lzma.open(board / "truth.jsonl.xz") as lines:
        truth = {str(post["id"]): post for line in lines for post in json.loads(line)["posts"]}
    by_token = {post["token"]: (key, post["author"]) for key, post in truth.items()}
    counts: Counter[str] = Counter()
    with threadslice.open_snapshot(db) as snapshot:
        for thread in snapshot.threads():
            for post in thread.posts:
                true = truth[post.id]
                quoted = [by_token[true["quotes"]]] if "quotes" in true else []
                is_own_right = has_own_text(post.own_text, true)
                are_quotes_right = [(q.post_id, q.author) for q in post.quotes] == quoted and all(
                    squeezed(q.text) in squeezed(truth[str(q.post_id)]["text"]) for q in post.quotes
                )
                counts.update(
                    posts=1,
                    quoting=len(quoted),
                    own_text=is_own_right,
                    quotes=are_quotes_right,
                    both=is_own_right and are_quotes_right,
                    links=[link.url for link in post.links] == true["links"],
                )
    print(json.dumps(counts))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
