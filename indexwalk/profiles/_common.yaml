# Every entry that a profile, or a source's `rules`, can have. docs/engines.md describes them.
post_url: null
signature_mark: null
post_ids: null
options: {}
urls:
  forum: []
  named_forum: []
  thread: []
  member: []
  jump: []
page:
  trail: []
  pager: []
  current_page: []
  next: ['./head/link[@rel="next"] @href', './/a[@rel="next"][contains(@href, "page")] @href']
  canonical: './head/link[@rel="canonical"] @href'
  clock: []
  zone: []
  login: []
  error: []
  feeds: []
listing:
  marker: []
  empty: []
  name: []
  forum_link: []
  other_link: []
  forum_threads: []
  forum_row: []
  forum_date: []
  row: []
  row_parts: []
  link: []
  id: []
  sticky: []
  moved: []
  replies: []
  posts: []
  views: []
  started: []
  last_post: []
  reply: []
thread:
  id: []
  title: []
  post: []
  post_parts: []
  post_id: []
  body: []
  author: []
  author_link: []
  date: []
  edited: []
  quote: []
  furniture: []
  text_end: []
loose_text:
  after: []
  before: []
post_meta: {}
members:
  list_url: []
  row: []
  website: []
profile:
  marker: []
  name: []
  website: []
