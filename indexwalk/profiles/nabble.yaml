# Nabble's classic view. It prints no dates: a script writes each from a Unix time.
engine: nabble
fingerprints:
  - [Nabble., nabble.com]
  - NamlServlet.jtp
  - ['id="nabble"', nabble.css]
urls:
  forum: ['-f[a-z]?(\d+)(?:i\d+)?(?:\.\w+)?\.html']
  thread: ['-t[dpct]?(\d+)(?:[ip]\d+)*\.html']
  member: ['macro=user_nodes&(?:.*&)?user=(\d+)', '[?&]user=(\d+)']
post_url: '{page}#a{id}'
page:
  trail: '#breadcrumbs a'
  pager: span.pages
  current_page: .current-page
  login: 'form input[type=password]'
  error: './/title[contains(., "Not Found") or contains(., "Error")]'
listing:
  marker: '.topics-column'
  name: '#forum-title'
  forum_link: 'table.main a:not([class*=post-link])'
  row: './/tr[contains(@class, "main-row")][not((.//a)[1][contains(@href, "-f")][not(contains(@class, "post-link"))])]'
  link: ['a[class*=post-link]', '.adbayes-content a']
  id: 'a[class*=post-link] @node-id'
  sticky: '.pin-column img'
  replies: './td[.//a[contains(@class, "post-link")]][1]/following-sibling::td[1]'
  last_post: ['script ~ new Date\((\d+)\)', 'span[id^=d] @id ~ ^d(\d{12,13})']
thread:
  id: 'script ~ rootId = .(\d+)'
  title: '#post-title'
  post: .classic-row
  post_id: '.message-text @id ~ (\d+)'
  body: .message-text
  author: .classic-author-name
  author_link: '.classic-author-name a @href'
  date: ['.post-date script ~ new Date\((\d+)\)', '.post-date span @id ~ ^d(\d{12,13})']
  furniture: .signature
post_meta:
  attachments: 'a[href*="/attachment/"], a[href*="/file/"]'
members:
  list_url: 'a[href*="macro=app_people"] @href'
  row: 'table.people tr'
