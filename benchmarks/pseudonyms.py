"""Counts the senders whose address or name survives a pseudonymised export.

    python -m benchmarks.pseudonyms LIST...

Each LIST is an mbox file or a folder of them, such as a Pipermail archive's monthly files. The
senders come from the `From:` headers, and the search shares nothing with the product.
"""

import re
import sys
from contextlib import suppress
from email.header import decode_header, make_header
from pathlib import Path
from tempfile import TemporaryDirectory

import orjson

import threadslice

ADDRESS = r"(?P<account>\S+)(?:@| \w{1,3} )(?P<host>\S+\.\w+)"
SENDERS = (rf"^From: {ADDRESS} \((?P<name>.*)\)$", rf'^From: "?(?P<name>.*?)"? <{ADDRESS}>$')


def senders(archive: Path) -> set[tuple[str, str, str]]:
    """The account, host and name of each sender."""
    found = set()
    for path in archive.iterdir() if archive.is_dir() else [archive]:
        mail = path.read_text("latin-1")
        for sender in (each for form in SENDERS for each in re.finditer(form, mail, re.MULTILINE)):
            account, host, name = sender.group("account", "host", "name")
            with suppress(ValueError, LookupError):
                name = str(make_header(decode_header(name)))
            found.add((account.lower(), host.lower(), name.lower()))
    return found


def exported_text(archive: Path) -> str:
    with TemporaryDirectory() as folder:
        db, out = Path(folder, "list.db"), Path(folder, "posts.jsonl")
        source = {"name": "list", "type": "usenet", "files": [str(archive.resolve())]}
        (config := Path(folder, "config.yaml")).write_bytes(orjson.dumps({"sources": [source]}))
        threadslice.harvest(config=config, db=db, all_dates=True)
        threadslice.export(db, out=out, pseudonymise=True)
        rows = map(orjson.loads, out.read_bytes().splitlines())
        return "\n".join(str(value) for row in rows for value in row.values()).lower()


def main() -> None:
    for archive in map(Path, sys.argv[1:]):
        people, text = senders(archive), exported_text(archive)
        addresses = {rf"\b{re.escape(a)}\W.{{0,10}}{re.escape(host)}" for a, host, _ in people}
        names = {
            r"(?<![^\W_])" + r"[\s>]+".join(map(re.escape, name.split())) + r"(?![^\W_])"
            for _, _, name in people
            if name.strip()
        }
        for kind, patterns in (("addresses", addresses), ("names", names)):
            left = [found for each in sorted(patterns) if (found := re.search(each, text))]
            print(f"{archive.name}: {len(left)} of {len(patterns)} {kind} survive")
            for found in left:
                print("   ", repr(text[max(0, found.start() - 30) : found.end() + 30]))


if __name__ == "__main__":
    main()
