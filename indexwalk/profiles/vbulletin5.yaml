# vBulletin 5 and 6. Only data-node-publishdate and data-lastcontent are true times.
engine: vbulletin
fingerprints:
  - [vBulletin, vbulletin]
  - ['content="vBulletin 5', 'content="vBulletin 6']
  - 'id="vb-page-body"'
  - ['class="b-post ', 'class="topic-item', 'class="forum-item']
urls:
  forum: []
  named_forum: ['^(/[^?]+)']
  thread: ['(?<!/member)/(\d+)-[^/?]*(?:/page\d+)?(?:$|\?)', '/node/(\d+)']
  member: ['/member/(\d+)']
post_url: '{page}#post{id}'
options:
  any_age: {filter_time: time_all}
  by_start: {filter_sort: created, filter_order: asc}
  margin: 93600
page:
  trail: '(.//*[@id="breadcrumbs"]//a)[position() > 1]'
  pager: .js-pagenav
  current_page: 'a.b-button--primary @data-page ~ ^[1-9]\d*'
  zone: '#footer-current-datetime'
  login: '.b-module--error input[type=password], .error-widget input[type=password]'
  error: '.error-widget, .display-error-widget'
listing:
  marker: '.topic-list-container'
  empty: '.no-contents-msg, .topic-list .empty'
  name: ['(.//*[contains(@class, "main-title")])[last()]']
  forum_link: ['tr.forum-item a.forum-title', 'a.subforum-title']
  forum_threads: './self::a[contains(@class, "forum-title")]/ancestor::tr[1]/td[contains(@class, "topics-count")]'
  row: tr.topic-item
  link: a.topic-title
  id: '. @data-node-id'
  sticky: '. @class ~ \bsticky'
  moved: '. @class ~ \b(?:redirect|moved)'
  replies: .posts-count
  views: .views-count
  started: '.topic-info .date'
  last_post: ['. @data-lastcontent', .post-date]
thread:
  title: '(.//*[contains(@class, "main-title")])[last()]'
  # Comments under a post count as replies. They have only a displayed time.
  post: '.b-post, .js-comments__comments > li'
  post_id: ['. @data-node-id ~ ^[1-9]\d*$', './a @id ~ ^post([1-9]\d*)$', './a @name ~ ^post([1-9]\d*)$']
  body: ['.js-post__content-text', './self::*[not(contains(@class, "b-post "))]//*[contains(@class, "comment__content") or contains(@class, "comment__body") or contains(@class, "post-text")]']
  author: ['.author', './/a[contains(@href, "/member/")][normalize-space()]']
  author_link: ['.author a @href', 'a[href*="/member/"] @href']
  date: ['. @data-node-publishdate', .b-post__timestamp, '[class*=timestamp], .post-date, time']
  edited: .b-post__edit
  quote: .bbcode_quote
  furniture: '.bbcode_description, .bbcode_postedby a'
post_meta:
  post_count: './/li[contains(@class, "additional-info")][2]/span'
  rank: .usertitle
  likes: .votecount
  attachments: 'a[href*="filedata/"]'
members:
  list_url: 'a[href$="/memberlist"] @href'
  row: '.js-memberlist-table tr, .memberlist-widget tr'
profile:
  marker: '#profileTabs, .profile-sidebar-widget, .profile_sidebar_content'
  name: ['.profile_sidebar_content .username', h1]
  website: './/*[contains(@class, "profile-info-item")][*[contains(., "Website") or contains(., "Webseite") or contains(., "Homepage") or contains(., "Home Page") or contains(., "Home page") or contains(., "Site") or contains(., "Sitio") or contains(., "Сайт")]]//a @href'
