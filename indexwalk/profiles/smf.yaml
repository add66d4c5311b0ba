# Simple Machines Forum 1.1, 2.0 and 2.1, with or without Pretty URLs.
engine: smf
fingerprints:
  - [smf_theme_url, smf_scripturl]
  - [simplemachines.org, Powered by SMF, '>SMF 1', '>SMF 2']
  - ['?board=', '?topic=', ';board=', '/board,']
urls:
  forum: ['[?&;/]board[=,](\d+)']
  named_forum: ['^(/(?:[^/?]+/)+)$']
  thread: ['[?&;/]topic[=,](\d+)']
  member: ['profile[;&/]\??(?:.*[;&])?u[=,](\d+)']
post_url: '{page}#msg{id}'
options:
  post_by_id: index.php?msg={id}
  by_start: {sort: first_post}
  separator: ;
  stubs_link_to_thread: false
  follows_summer_time: true
page:
  trail: ['.navigate_section li:not(.last) a', 'a.nav']
  next: './head/link[@rel="next"][not(contains(@href, "prev_next"))] @href'
  pager: ['.pagelinks', './/a[@class="navPages"]/..']
  current_page: ['.current_page', './strong', './b']
  clock: ['#upper_section .user time', '#upper_section .user, #upper_section .time, #time ~ .*\d:\d\d.{0,6}', 'td.titlebg2 span.smalltext']
  login: ['#frmLogin']
  error: ['#fatal_error', './/title[. = "Database Error" or . = "Connection Problems"]']
listing:
  marker: ['#messageindex', 'a[href*="sort=subject"]']
  name: ['h2.display_title', '.navigate_section li.last a', '(.//a[@class="nav"])[last()]']
  forum_link:
    - './/a[translate(@id, "0123456789", "") = "b" or translate(@name, "0123456789", "") = "b"][not(ancestor::*[self::tr or self::div][2]//*[contains(@class, "board_redirect")])][not(ancestor::tr[1]//img[contains(@src, "redirect")])]'
    - '.children a'
    - './/td[starts-with(@class, "windowbg")][not(..//img[contains(@src, "redirect")])]/*[self::b or @class="smalltext"]/a[contains(@href, "board")]'
  forum_threads:
    - './self::a[@id or @name]/../following-sibling::*[contains(@class, "stats")]/p/text()[2]'
    - './parent::h4/parent::td/following-sibling::td[contains(@class, "stats")]/text()[2]'
    - './parent::b/parent::td/following-sibling::td[1]/span[@class="smalltext"][count(br) = 1]/text()[2]'
  forum_row: './/*[contains(@class, "lastpost")][not(ancestor::*[@id="messageindex"])][.//a]'
  forum_date: './/text()[not(ancestor::a)]'
  row: ['#topic_container > div', './/span[starts-with(@id, "msg_")]/ancestor::tr[1]']
  link: 'span[id^=msg_] a'
  id: 'span[id^=msg_] @id ~ (\d+)'  # Pretty URLs show only the first post's.
  sticky: ['. @class ~ sticky', 'td @class ~ sticky', 'img @src ~ sticky']
  moved: ['.main_icons.move', 'img @src ~ /moved\.']
  replies: ['.board_stats', 'td.stats', './td[last() - 2]']
  views: ['.board_stats, td.stats ~ \d\D+?\s([\d,.]+)', td.views]
  last_post: ['.lastpost', './td[last()]']
thread:
  id: ['input[name=topic] @value', '[id^=subject_] a @href ~ topic[=,](\d+)']
  title: ['span#top_subject', title]
  post:
    - './/div[@class="post_wrapper"]'
    - './/div[starts-with(@id, "subject_")]/ancestor::table[.//div[@class="post"]][1]'
    - './/div[@class="postarea"]/..'
  post_id: './/*[starts-with(@id, "subject_")] @id ~ (\d+)'
  body: ['.//div[@class="post"]/div[contains(@class, "inner")]', 'div.post']
  author: ['.//div[contains(@class, "poster")]/h4', '(.//td)[1]/b']
  author_link: ['.//div[contains(@class, "poster")]/h4/a[contains(@href, "profile")] @href', '(.//td)[1]/b/a @href']
  date:
    - './/div[@class="postinfo"]/a[@class="smalltext"]'
    - './/div[@class="keyinfo"]//*[@class="smalltext"]'
    - './/div[starts-with(@id, "subject_")]/following-sibling::*[@class="smalltext"]'
  edited: './/*[starts-with(@id, "modified_")]'
  quote: 'div.quoteheader, div.quote'
  furniture: './/div[@class="codeheader"]'
post_meta:
  post_count: ['.//li[@class="postcount"]', '(.//td)[1]/div[@class="smalltext"] ~ (?:Posts|Beiträge): ([\d,.]+)']
  rank: './/li[@class="membergroup" or @class="postgroup"]'
  likes: './/li[contains(@class, "like_count")]'
  attachments: './/a[contains(@href, "action=dlattach")]'
members:
  list_url: 'a[href*="action=mlist"], a[href$="/mlist/"] @href'
  row: ['#mlist tr', './/a[contains(@href, "mlist;sort=")]/ancestor::table[1]//tr[not(.//tr)]']
  website: ['td.website_url a @href', './/a[img[contains(@src, "www")]] @href']
profile:
  marker: ['#basicinfo', 'td.windowbg2 > a[href*="sa=statPanel"]']
  name: ['.//*[@id="basicinfo"]//h4/text()', '(.//td[@class="windowbg"]//tr[td/b])[1]/td[2]']
  website:
    - './/*[@id="basicinfo"]//a[*[contains(@class, "www") or contains(@src, "www")]] @href'
    - './/td[@class="windowbg"]//td[preceding-sibling::td/b]/a[@target="_blank"] @href'
