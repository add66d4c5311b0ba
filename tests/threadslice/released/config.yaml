# `threadslice harvest` reads this file. Paths are relative to it. See docs/config.md.
window: {from: 2012-02-01, to: 2012-05-31}    # UTC, both days included
select: started                               # or active, or posts
db: snapshot.db
# contact: you@example.org                    # tells site owners who is asking

sources:
  # Invented samples, read from disk.
  - {name: board, type: forum, url: "https://allotment.example/", files: [examples/board.warc]}
  - {name: reddit, type: reddit, files: [examples/reddit], subreddits: [example_plots]}
  - {name: stackexchange, type: stackexchange, files: [examples/stackexchange]}
  - {name: blog, type: disqus, files: [examples/blog-comments.xml]}
  - {name: news, type: usenet, files: [examples/allotments.mbox]}

  # Live sources look like this.
  # - {name: live, type: forum, url: "https://forum.example/", timezone: Europe/Berlin}
  # - {name: dead, type: forum, url: "http://s1.zetaboards.com/x/", via: wayback}
  # - {name: science, type: reddit, subreddits: [science]}
  # - {name: beer, type: stackexchange, site: beer}
  # - {name: myblog, type: disqus, forum: myblog, api_key: "${DISQUS_KEY}"}
  # - {name: lisp, type: usenet, server: news.example, groups: [comp.lang.lisp]}
