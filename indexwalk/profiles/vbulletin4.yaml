# vBulletin 4.
extends: vbulletin3
fingerprints:
  - [vBulletin, vbulletin]
  - 'content="vBulletin 4'
  - [vbulletin-core.js, 'id="vbulletin_html"']
  - ['class="threadbit', 'class="forumbit_post', 'class="postcontent', 'class="navbit']
urls:
  named_forum: ['^(/(?:[^/?]+/)+)(?:$|\?|[^/?]+\.html?$)']
page:
  trail: '(.//li[@class="navbit"])[position() > 1]/a'
  pager: ['form.pagination', '.threadpagenav, .pagination_top, .pagination_bottom']
  current_page: .selected
  clock: '#footer_time .time'
  zone:
    - '#footer_time'
    # A theme may give the line other markup.
    - './/*[span][starts-with(normalize-space(text()), "All times are GMT")][not(ancestor::*[starts-with(@id, "post")])]'
  login: '.standard_error input[name=vb_login_password]'
  error: ['.standard_error', './/title[contains(., "Database Error") or contains(., "Database error")]']
listing:
  marker: '#threadlist, select[name=daysprune]'
  empty: '#threadlist .nothreads, #threadlist .notice'
  name: ['h1 .forumtitle', 'li.lastnavbit', 'h1']
  forum_link:
    - './/*[@class="forumtitle"]/a[not(ancestor::li[1][contains(@class, "link") or contains(@class, "forumbit_nopost")])][not(ancestor::li[1]/div/div/img[contains(@src, "forum_link")])]'
    - 'li.subforum a'
    - './/li[contains(@class, "forumbit_nopost")][not(.//li[contains(@class, "forumbit_post")])]//*[@class="forumtitle"]/a'
  forum_row: .forumbit_post
  forum_date: .lastpostdate
  forum_threads: './parent::h2/ancestor::div[contains(@class, "forumrow")][1]/ul[contains(@class, "forumstats")][count(li) = 2]/li[1]'
  row: 'li.threadbit'
  link: ['a[id^=thread_title_]', 'a.title']
  sticky: ['./div @class ~ \bsticky', './parent::*[@id="stickies"]']
  moved: '. @class ~ \bmoved'
  replies: '.threadstats li'
  views: './/ul[contains(@class, "threadstats")]/li[2]'
  started: ['.//div[@class="author"]/span[@class="label"]/text() ~ .*\d.*', '.author a @title ~ .*\d:\d\d.*']
  last_post: ['.//dl[contains(@class, "threadlastpost")]/dd[span[@class="time"]]', '.threadlastpost dd:last-child']
thread:
  title: ['.threadtitle a', 'li.lastnavbit', 'h1']
  post: './/li[starts-with(@id, "post_")][.//div[starts-with(@id, "post_message_")]]'
  body: ['.//div[starts-with(@id, "post_message_")]/blockquote', './/div[starts-with(@id, "post_message_")]']
  author: '.username'
  author_link: 'a.username @href'
  date: ['.postdate .date', '.date']
  edited: '.lastedited'
  quote: .bbcode_quote
  furniture: '.bbcode_description, .bbcode_postedby a, .bbcode_postedby img'
post_meta:
  post_count: './/dl[@class="userinfo_extra" or @class="userstats"]/dt[. = "Posts" or . = "Beiträge" or . = "Messages" or . = "Mensajes"]/following-sibling::dd[1]'
  rank: .usertitle
  attachments: '.attachments a[href*="attachment"], .attachments img[src*="attachmentid="]'
members:
  row: '#memberlist_table tr'
  website: ['td.homepage a @href', './/a[img[contains(@src, "home")]] @href']
profile:
  marker: '.member_username, #userinfo.userinfo, #view-aboutme'
  name: ['.member_username', '#userinfo']
