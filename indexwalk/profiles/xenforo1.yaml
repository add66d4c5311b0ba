# XenForo 1. Only recent dates carry a machine time; the rest are in the board's zone.
extends: xenforo2
fingerprints:
  - 'id="XenForo"'
  - [XenForo, xenforo.com]
  - js/xenforo/xenforo.js
  - ['class="discussionListItem', 'class="messageText', 'class="nodeTitle']
page:
  trail: ['.breadcrumb .crumbs a.crumb', '.breadcrumb a']
  pager: .PageNav
  current_page: '. @data-page'
  zone: 'script ~ serverTimeInfo.*?today: (\d+)'  # The Unix time of the board's midnight.
  login: 'form#pageLogin'
  error: '.errorOverlay, #content.error'
listing:
  marker: '#content.forum_view, .discussionList'
  empty: 'ol.discussionListItems > li.primaryContent'
  forum_link: ['.node.forum .nodeTitle a, .node.category_forum .nodeTitle a', '.subForumList .nodeTitle a']
  forum_threads: './parent::h3/following-sibling::div[contains(@class, "nodeStats")][count(dl) = 2]/dl[1]/dd'
  row: 'li.discussionListItem[id^=thread-]'
  link: ['h3.title a.PreviewTooltip', 'h3.title a:not(.prefixLink):not(.unreadLink)']
  id: '. @id ~ (\d+)'
  sticky: '. @class ~ \bsticky'
  moved: ['. @class ~ \bredirect', '.iconKey .redirect']
  replies: 'dl.major dd'
  views: 'dl.minor dd'
  started: '.startDate .DateTime'
  last_post: '.lastPostInfo .DateTime'
thread:
  id: 'form#QuickReply @action ~ (\d+)/add-reply'
  post: 'li.message[id^=post-]'
  post_id: '. @id ~ ^post-(\d+)$'
  body: .messageText
  author_link: 'a.username @href'
  date:
    - '.datePermalink .DateTime'
    - '.messageMeta .DateTime'
    - './/*[contains(@class, "DateTime")][not(ancestor::*[contains(@class, "editDate") or contains(@class, "messageText")])]'
    - './/*[not(*)][not(ancestor::blockquote or ancestor::aside or ancestor::dl or ancestor::*[contains(@class, "editDate") or contains(@class, "signature")])] ~ .*\d{4}.{1,5}\d:\d\d.*'
  edited: '.editDate .DateTime'
  quote: './/div[contains(@class, "bbCodeQuote")]//div[contains(@class, "attribution")]'
  furniture: '.quoteExpand, .messageTextEndMarker, .AttributionLink, .bbCodeCode > .type'
post_meta:
  post_count: '.extraUserInfo a[href*="search/member"]'
  rank: .userTitle
  liked_by: .LikeText
  attachments: '.attachedFiles .filename a'
members:
  list_url: ['a[href*="members/list"] @href', 'a[href$="members/"] @href']
  row: 'li.memberListItem'
profile:
  marker: '#content.member_view, .profilePage'
  name: 'h1.username'
  website: './/*[contains(@class, "aboutPairs")]/dl[dt[contains(., "Website") or contains(., "Webseite") or contains(., "Homepage") or contains(., "Home Page") or contains(., "Home page") or contains(., "Site") or contains(., "Sitio") or contains(., "Сайт")]]/dd/a @href'
