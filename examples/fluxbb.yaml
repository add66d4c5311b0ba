# A small profile to start from. It reads FluxBB's listings and threads. See docs/engines.md.
engine: fluxbb
fingerprints:  # Each is a text in a page's source, or a list of alternatives.
  - [FluxBB, fluxbb.org]
  - 'id="brdmain"'
  - 'class="blockpost'
urls:
  forum: ['viewforum\.php\?id=(\d+)']
  thread: ['viewtopic\.php\?id=(\d+)']
  member: ['profile\.php\?id=(\d+)']
post_url: viewtopic.php?pid={id}#p{id}
page:
  trail: .crumbs a
  pager: .pagelink  # Paging needs no URL rule: it is learnt from these links.
  current_page: strong
listing:
  marker: '#vf'
  forum_link: .tclcon h3 a
  row: '#vf tbody tr'
  link: .tclcon a
  sticky: '. @class ~ isticky'
  replies: .tc2
  last_post: .tcr a
thread:
  post: .blockpost
  post_id: '. @id ~ ^p(\d+)$'
  body: .postmsg
  author: .postleft dt
  date: h2 a
