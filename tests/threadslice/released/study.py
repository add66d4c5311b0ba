"""A user's program, written from the docs of release 0.1.0. Do not adapt it to later releases."""

import threadslice

status = threadslice.harvest(config="config.yaml")
for source in status.sources:
    print(source.name, source.state, source.posts, source.gaps)
threadslice.export("snapshot.db", format="jsonl", out="posts.jsonl")

with threadslice.open_snapshot("snapshot.db") as snapshot:
    print(snapshot.selection.window)
    for thread in snapshot.threads(match="frost", start="2012-03"):
        print(thread.title, len(thread.posts))
        for post in thread.posts:
            print("  " * post.depth, post.created_at, post.author, post.text[:60])
    print("sampled", len(list(snapshot.posts(sample=100, seed=1))))

try:
    threadslice.export("snapshot.db", format="nonsense")
except threadslice.UsageError as error:
    print("refused", isinstance(error, threadslice.ThreadsliceError))
