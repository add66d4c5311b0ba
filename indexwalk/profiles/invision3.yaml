# IP.Board 3. Posts have exact times, but listings are in a zone that the board may not name.
extends: invision2
fingerprints:
  - [Invision Power, invisionpower.com, IP.Board]
  - ipboard_body
  - ['ipb.vars[', ipb.js]
  - [ipb_table, post_block]
urls:
  forum: ['[?&]showforum=(\d+)', '/forum/(\d+)-[^/?]*/(?:page[^/]*/?)?(?:$|[?&])']
  thread: ['[?&]showtopic=(\d+)', '/topic/(\d+)-']
  member: ['[?&]showuser=(\d+)', '/(?:user|profile)/(\d+)-']
  jump: ['(?<=/)(?:unread/?|page__view__getnewpost.*|\?view=getnewpost)$']
options:
  post_by_id: index.php?app=forums&module=forums&section=findpost&pid={id}
  margin: 50400
page:
  trail: ['ol.breadcrumb a', '#breadcrumb a']
  pager: .pagination
  current_page: li.active
  clock: []
  login: ['#content form#login', './/*[@id="content"][.//*[contains(@class, "error") or @class="ipsType_pagetitle"]]//a[contains(@href, "section=login")][not(ancestor::*[contains(@class, "topic_buttons")])]']
  error: ['#content .message.error', './/title[contains(., "Error")]']
listing:
  marker: '#forum_table, table.topic_list'
  empty: '#forum_table .no_messages'
  name: ['h1.ipsType_pagetitle', '(.//ol[@id="breadcrumb"]//a)[last()]']
  forum_link:
    - './/table[contains(@class, "ipb_table")]//tr[not(contains(@class, "redirect_forum") or starts-with(@id, "trow_"))]//h4/a'
    - '.subforums a'
  forum_threads: './parent::h4/ancestor::tr[1]/td[contains(@class, "stats")]/ul[count(li) = 2]/li[1]'
  row: 'tr[id^=trow_]'
  link: ['a[id^=tid-link-]', a.topic_title]
  sticky: ['.ipsBadge_green', '.topic_prefix']
  replies: ['meta[itemprop=interactionCount] @content', 'td.col_f_views li, td.stats li']
  views: li.views
  started: ['a[id^=tid-link-] @title ~ .*\s\s(\S.*\d:\d\d.*)', '[itemprop=dateCreated]']
  last_post: ['ul.last_post a[href*=getlastpost]', 'ul.last_post a[href*=lastpost]']
thread:
  id: ['input[name=t] @value', 'a[rel=bookmark] @href ~ (?:showtopic=|/topic/)(\d+)']
  title: ['h1.ipsType_pagetitle', '.main_topic_title', title]
  post: 'div.post_block[id^=post_id_]'
  post_id: '. @id ~ (\d+)'
  body: ['div.post.entry-content', '[itemprop=commentText]']
  author: ['.author', '.user_details [itemprop=name]', './/h3/text()']
  author_link: '.author a @href'
  date: ['abbr.published @title', '.posted_info']
  edited: './/p[@class="edit"]/strong ~ .*?, (.*\d:\d\d.*)'
  quote: 'p.citation, div.blockquote'
  furniture: 'p.edit, #attach_wrap, a.snapback, p.citation a[rel=citation]'
post_meta:
  post_count: ['li.post_count', '.user_fields .fc']
  rank: '.member_title, .basic_info .title'
  likes: '.rep_bar .reputation'
  attachments: 'a[href*="attach_id="]'
members:
  list_url: 'a[href*="app=members"], a[href$="/members/"] @href'
  row: 'li[id^=member_id_], ul.ipsMemberList > li, #member_wrap ul.members > li'
profile:
  marker: '#profile_background, #profile_panes_wrap, .vcard#userBg'
  name: ['h1 .nickname', '.fn.nickname', h1]
  website: ['#custom_fields_social a.url @href', './/li[span[contains(., "Website")]]//a @href']
