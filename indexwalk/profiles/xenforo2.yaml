# XenForo 2.
engine: xenforo
fingerprints:
  - 'id="XF"'
  - [XenForo, xenforo.com]
  - [data-xf-init, data-xf-click]
  - ['class="p-body', 'class="structItem', 'class="message-inner']
urls:
  # Owners can rename the prefixes, so a row's id is also read from its markup.
  forum: ['[/?](?:forums?|categories|f)/(?:[^/?]*\.)?(\d+)(?:/(?:page-\d+)?)?(?:$|[?&]|/?index\.html|\.html)']
  named_forum: ['(/(?:[^/?]+\.\d+|forums/[^/?]+)/?)$']
  thread: ['[/?](?:threads?|topics?|t|temas?|themen?|konu)/(?:[^/?]*\.)?(\d+)(?:$|[/?&])']
  member: ['(?:members?|mitglieder)/(?:[^/?]*\.)?(\d+)', '^[^?]*/[^/?]+\.(\d+)/(?:index\.html)?$']
  jump: ['(?<=/)unread(\?new=1)?$']
post_url: '{page}#post-{id}'
options:
  post_by_id: index.php?posts/{id}/
  any_age: {no_date_limit: '1'}
  by_start: {order: post_date, direction: asc}
  hides_old_threads: true
  stubs_link_to_thread: false
  follows_summer_time: true
page:
  trail: '.p-breadcrumbs a'
  pager: .pageNav
  current_page: .pageNav-page--current
  login: ['./self::*[@data-template="login"]', 'body[data-template=login]']
  error: ['./self::*[@data-template="error"]', 'body[data-template=error]']
listing:
  marker: ['./self::*[starts-with(@data-template, "forum_view")]', 'body[data-template^=forum_view]']
  empty: '.js-emptyThreadList, .structItemContainer .block-row'
  name: 'h1'
  forum_link: ['.node--forum .node-title a, .node--category .node-title a', 'a.subNodeLink--forum']
  forum_threads: './parent::h3/ancestor::div[contains(@class, "node-body")][1]/div[@class="node-stats"][count(dl) = 2]/dl[1]/dd'
  row: './/div[contains(@class, "structItem--thread")][not(ancestor::*[@data-widget-id])] | .//article[contains(@class, "js-threadListItem-")][not(ancestor::*[@data-widget-id])]'
  link: ['.structItem-title a[data-tp-primary]', '.structItem-title a:not(.labelLink)', '.articlePreview-title a:not(.labelLink)']
  id: '. @class ~ js-threadListItem-(\d+)'
  sticky: ['.structItem-status--sticky', './parent::*[contains(@class, "--sticky")]']
  moved: .structItem-status--redirect
  replies: ['.structItem-cell--meta dl:first-child dd', .articlePreview-replies]
  views: '.structItem-cell--meta dl.structItem-minor dd'
  started: [.structItem-startDate, '.articlePreview-meta time']
  last_post: '.structItem-latestDate, .structItem-cell--latest time'
thread:
  id: '. @data-content-key ~ thread-(\d+)'
  title: ['(.//h1)[1]/text()', 'h1']
  post: './/*[self::article or self::div][starts-with(@data-content, "post-") or starts-with(@id, "js-post-")]'
  post_id: ['. @data-content ~ post-(\d+)', '. @id ~ post-(\d+)']
  body: ['.message-body .bbWrapper', '.message-body', '.bbWrapper']
  author: ['. @data-author', '.message-name', 'a[data-user-id]:not(.avatar)[itemprop]', '.username']
  author_link: ['.message-name a @href', 'a[data-user-id] @href']
  date: ['.message-attribution time', 'a[href*="post-"] > time', 'header time', 'time']
  edited: .message-lastEdit
  quote: .bbCodeBlock--quote
  furniture: '.bbCodeBlock-expandLink, .bbCodeBlock--code .bbCodeBlock-title, .js-selectToQuoteEnd'
post_meta:
  post_count: '.message-userExtras a[href*="search/member"]'
  rank: .message-userTitle
  liked_by: '.reactionsBar-link, .likesBar a'
  attachments: './/a[contains(@href, "attachments/")]'
members:
  list_url: 'a[href*="members/list"] @href'
  row: './/*[self::body][@data-template="member_list" or @data-template="member_notable" or ../@data-template="member_list" or ../@data-template="member_notable"]//*[contains(@class, "p-body-pageContent")]//*[contains(@class, "contentRow-main")]'
profile:
  marker: ['./self::*[starts-with(@data-template, "member_view") or @data-template="member_about"]', '.memberHeader']
  name: ['.memberHeader-name .username', '.memberHeader-name', '.p-title-value']
  website: './/dl[contains(@class, "pairs")][dt[contains(., "Website") or contains(., "Webseite") or contains(., "Homepage") or contains(., "Home Page") or contains(., "Home page") or contains(., "Site") or contains(., "Sitio") or contains(., "Сайт")]]/dd/a @href'
