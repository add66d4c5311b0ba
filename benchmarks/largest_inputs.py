"""Peak memory for each kind of input just under its limit, and for many large pages at once.

Each runs under `ulimit -v` of 512 MB, and must be read with no gap. The texts hold an emoji,
which makes Python store four bytes for each of their characters.

Usage: python -m benchmarks.largest_inputs [PART_OF_A_NAME ...]
"""

import base64
import gzip
import json
import random
import resource
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import threadslice
from benchmarks.measure import cost_of
from harvesters.kit.lines import LONGEST_LINE
from slicecore import sitemaps
from slicecore.limits import (
    MOST_ATTRIBUTES,
    MOST_JSON_ITEMS,
    MOST_LINES,
    MOST_POST_BYTES,
    MOST_TAGS,
    MOST_TEXT,
)
from tests.support import COMMAND, write_config
from tests.support.large_inputs import (
    board_with,
    disqus_export,
    mail,
    reddit_line,
    unknown_board_with,
)
from tests.support.server import Answer, serve

MEMORY = 512 << 20
REPLY = (20 << 20) - 50_000
TAGS, TEXT = MOST_TAGS - 1000, MOST_TEXT - 50_000
WIDE = "\N{GRINNING FACE}"


def filled(piece, size):
    return WIDE + piece * (size // len(piece.encode()))


def densest_post():
    """At the limits of tags, attributes, text and bytes together."""
    attributes = " ".join(f"a{n}=1" for n in range(MOST_ATTRIBUTES // MOST_TAGS))
    words = "ab " * (TEXT // TAGS // 6)
    html = WIDE + f"<b {attributes}>{words}</b>{words}" * TAGS
    html += (
        f'<img src="data:,{"x" * (MOST_POST_BYTES - 50_000 - len(html) - 2 * MOST_ATTRIBUTES)}">'
    )
    return f"{html}<!--{'x' * (REPLY - len(html))}-->"


def plain_thread(posts):
    post = (
        '<div class="post" id="p{0}"><a class="author" href="/user/{1}">user{1}</a> '
        '<span class="date">2012-03-01 10:{1:02}</span><div class="body">{2}</div></div>'
    )
    words = filled("Some words. ", TEXT // posts - 50)
    rows = "".join(post.format(n, n % 60, words) for n in range(posts))
    return f"<html><head><title>A thread</title></head><body>{rows}</body></html>"


def json_with_most_items():
    """Distinct keys are the dearest of items."""
    return {f"{n:x}": n % 10 for n in range((MOST_JSON_ITEMS - 1000) // 2)}


def harvest_of_boards(stack, folder, post, hosts=1, **keys):
    board = unknown_board_with(post) if keys.get("engine") == "generic" else board_with(post)
    urls = [stack.enter_context(serve(board)).url for _ in range(hosts)]
    sources = [{"name": f"b{n}", "url": url, **keys} for n, url in enumerate(urls)]
    return ["harvest", "--config", write_config(folder, *sources, all_dates=True)]


def harvest_of_file(folder, kind, name, content, **keys):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    source = {"name": "it", "type": kind, "files": [folder / name], **keys}
    return ["harvest", "--config", write_config(folder, source, all_dates=True)]


def inspection(folder, page):
    (folder / "page.html").write_text(page, encoding="utf-8")
    return ["inspect", folder / "page.html"]


def site_of(stack, body):
    def respond(asked):
        return Answer("", 404) if asked.path == "/robots.txt" else body

    return stack.enter_context(serve(respond)).url


def crawl(stack, folder):
    url = site_of(stack, plain_thread(TAGS // 4))
    return ["crawl", url, "--goal", "topic", "--keyword", "words", "--budget", 5]


def sitemap(stack):
    path = "x" * (sitemaps.MOST_BYTES // sitemaps.MOST_URLS - 80)
    entry = "<url><loc>http://127.0.0.1/showthread.php?t={}&amp;" + WIDE + path + "</loc></url>"
    entries = "".join(map(entry.format, range(sitemaps.MOST_URLS)))
    url = site_of(stack, gzip.compress(f"<urlset>{entries}</urlset>".encode(), 1))
    return ["seeds", "sitemap", url + "sitemap.xml.gz"]


def json_reply(stack, folder):
    first = {"no": 1, "resto": 0, "time": 1330596000, "last_modified": 1330596000, "com": "Hi"}
    whole = json.dumps({"posts": [first], "more": json_with_most_items()}, separators=(",", ":"))
    listed = json.dumps([{"page": 1, "threads": [first]}])

    def respond(asked):
        return whole if "/thread/" in asked.path else "[]" if "archive" in asked.path else listed

    url = stack.enter_context(serve(respond)).url
    source = {"name": "it", "type": "4chan", "board": "g", "base_url": url}
    return ["harvest", "--config", write_config(folder, source, all_dates=True)]


def stack_exchange(folder):
    body = filled("ab ", TEXT) + f"&lt;img src='{'x' * (LONGEST_LINE - MOST_TEXT)}'&gt;"
    row = f'<row Id="1" PostTypeId="1" CreationDate="2012-03-01T10:00:00" Body="{body}" />'
    (folder / "Comments.xml").write_text("<comments>\n</comments>")
    (folder / "Users.xml").write_text("<users>\n</users>")
    (folder / "Posts.xml").write_text(f"<posts>\n{row}\n</posts>", encoding="utf-8")
    source = {"name": "it", "type": "stackexchange", "site": "gardening", "files": [folder]}
    return ["harvest", "--config", write_config(folder, source, all_dates=True)]


def config_of_boards(stack, folder):
    """One board is harvested, and the others fill the config to its limit of keys and values."""
    command = harvest_of_boards(stack, folder, "Hi")
    first = json.loads(command[-1].read_text())["sources"][0]
    others = [{"name": f"{n}{WIDE}", "url": "http://127.0.0.1/" + "x" * 30} for n in range(199_000)]
    config = {"all_dates": True, "delay": 0, "sources": [first, *others]}
    command[-1].write_text(json.dumps(config, ensure_ascii=False), encoding="utf-8")
    return [*command, "--source", first["name"]]


def mail_with_attachment():
    text = filled("> abcdefghijkl\n", TEXT)
    noise = base64.encodebytes(random.Random(0).randbytes((REPLY - TEXT) * 57 // 77)).decode()
    body = f"--b\n\n{text}\n--b\nContent-Type: image/png\n\n{noise}\n--b--"
    return mail(body, "Content-Type: multipart/mixed; boundary=b\n")


def cases(stack, folder):
    """By name, a function that sets up the input and returns the command's arguments."""

    def boards(post, **keys):
        return harvest_of_boards(stack, folder, post, **keys)

    def mailbox(message):
        return harvest_of_file(folder, "usenet", "list.mbox", message)

    def reddit(**fields):
        comment = {"id": "c1", "link_id": "t3_a1", "parent_id": "t3_a1", "body": "Hi"}
        comment |= {"subreddit": "a", "created_utc": 1330596000}
        (folder / "RC_2012-03").write_text(json.dumps(comment) + "\n")
        keys = {"subreddits": ["a"], "files": [folder / "RS_2012-03", folder / "RC_2012-03"]}
        return harvest_of_file(folder, "reddit", "RS_2012-03", reddit_line(**fields), **keys)

    return {
        "page, profiled": lambda: boards(densest_post()),
        "page, generic": lambda: boards(densest_post(), engine="generic"),
        "page of lines": lambda: boards("<pre>" + filled("abcdef\n", 7 * (MOST_LINES - 100))),
        "page of words": lambda: boards(filled("ab ", TEXT), engine="generic"),
        "inspect, 24,750 posts": lambda: inspection(folder, plain_thread(TAGS // 4)),
        "detector": lambda: ["seeds", "detect", site_of(stack, densest_post())],
        "crawl": lambda: crawl(stack, folder),
        "sitemap, gzipped": lambda: sitemap(stack),
        "JSON reply": lambda: json_reply(stack, folder),
        "dump line of items": lambda: reddit(more=[{}] * (MOST_JSON_ITEMS // 3 - 100)),
        "dump line of text": lambda: reddit(selftext=filled("> a\n", LONGEST_LINE * 3 // 4)),
        "Stack Exchange row": lambda: stack_exchange(folder),
        "Disqus comment": lambda: harvest_of_file(
            folder,
            "disqus",
            "export.xml",
            disqus_export(filled(f"<b>{'ab ' * 22}</b>", 73 * (TAGS // 2))),
        ),
        "mail of lines": lambda: mailbox(mail(filled("> abcd\n", 7 * (MOST_LINES - 100)))),
        "mail with attachment": lambda: mailbox(mail_with_attachment()),
        "config": lambda: config_of_boards(stack, folder),
        "64 hosts, 19 MB each": lambda: boards(f"<!-- {filled('x', 19 << 20)} -->Hi", hosts=64),
        "64 hosts, 9,000 tags each": lambda: boards("<b>a</b> " * 9000, hosts=64, engine="generic"),
    }


def limit_memory():
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))


def measure(name):
    with ExitStack() as stack, tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        command = [*COMMAND, *cases(stack, folder)[name]()]
        try:
            cost = cost_of(*command, cwd=folder, preexec_fn=limit_memory)
        except subprocess.CalledProcessError as error:
            db = folder / "snapshot.db"
            gaps = threadslice.status(db).sources[0].gap_list[:1] if db.exists() else ""
            print(f"{name}: exit status {error.returncode} {gaps}", flush=True)
            return False
    print(f"{name}: {cost.peak_mb} MB, {cost.cpu:.1f} s of CPU", flush=True)
    return True


def main(*wanted):
    names = [name for part in wanted or [""] for name in cases(None, None) if part in name]
    failed = [name for name in names if not measure(name)]
    return f"Failed: {'; '.join(failed)}" if failed else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
