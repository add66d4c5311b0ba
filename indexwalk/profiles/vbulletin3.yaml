# vBulletin 3, with or without vBSEO. Its listings show no start dates.
engine: vbulletin
fingerprints:
  - [vBulletin, vbulletin]
  - 'content="vBulletin 3'
  - vbulletin_global.js
  - ['class="alt1Active"', 'class="vbmenu_control"', 'class="bigusername"']
urls:
  forum:
    - 'forumdisplay\.php\?(?:.*&)?(?:f|forumid)=(\d+)'
    - '(?:forumdisplay\.php[?/]|/forums/)(\d+)(?:-[^/?&]*)?(?:/page\d+)?(?:$|[?&])'
    - '(?:/|-)f(?:orum)?(\d+)(?:/(?:index\d*\.html)?|(?:-\d+)?\.html)(?:$|\?)'
  # vBSEO's presets can leave the number out. The path is then the forum's id.
  named_forum: ['^(/(?:[^/?]+/)+)(?:$|\?)']
  thread:
    - 'showthread\.php\?(?:.*&)?(?:t|threadid)=(\d+)'
    - '(?:showthread\.php[?/]|/threads/)(\d+)(?:$|[-/&?])'
    - '/thread(\d+)(?:-\d+)?\.html'
    - '(?<!/members)/(\d+)-[^/?]*\.html'
  member: ['member\.php\?(?:.*&)?(?:u|userid)=(\d+)', '(?:member\.php[?/]|/members?/)(\d+)', '/members/(?!list/)([^/?.]+)']
post_url: showthread.php?p={id}#post{id}
options:
  any_age: {daysprune: '-1'}
  by_start: {sort: dateline, order: asc}
  hides_old_threads: true
page:
  trail: '(.//span[@class="navbar"])[position() > 1]/a'
  pager: .pagenav
  current_page: 'td.alt2 strong'
  clock: './/div[@class="smallfont"][@align="center"][span[@class="time"]]/span[@class="time"]'
  zone:
    - './/div[@class="smallfont"][@align="center"][span[@class="time"]]'
    # A theme may give the line other markup.
    - './/*[span][starts-with(normalize-space(text()), "All times are GMT")][not(ancestor::*[starts-with(@id, "post")])]'
  login: './/div[@class="panel"]//input[@name="vb_login_password"]'
  error: ['td.panelsurround div.panel', './/title[contains(., "Database Error") or contains(., "Database error")]']
listing:
  marker: '#threadslist, select[name=daysprune]'
  empty: './/table[@id="threadslist"]//td[@class="alt1"][@colspan][@align="center"]'
  name: 'td.navbar strong'
  forum_link: './/td[starts-with(@id, "f")][contains(@class, "alt1Active")][not(..//img[contains(@src, "forum_link")])]//a'
  forum_row: './/td[contains(@class, "alt1Active")]/..'
  forum_date: './/*[span[@class="time"]]/text()'
  forum_threads: './self::a[strong]/ancestor::td[1][starts-with(@id, "f")]/following-sibling::td[following-sibling::td] ~ ^[\d,. ]+$'
  row: './/td[starts-with(@id, "td_threadtitle_") or starts-with(@id, "td_title_")]/..'
  link: 'a[id^=thread_title_]'
  id: 'a[id^=thread_title_] @id ~ (\d+)'
  sticky: ['img @src ~ /sticky\.', './self::*[following-sibling::tr[td[@class="thead"]]][preceding-sibling::tr[td[@class="thead"]]]']
  moved: 'img[id^=thread_statusicon] @src ~ moved'
  replies: ['a[href*=whoposted], a[onclick^="who("]']
  views: './td[a[contains(@href, "whoposted") or starts-with(@onclick, "who(")]]/following-sibling::td[1]'
  last_post: ['.//td[@class="alt2"]/div[@class="smallfont"]']
thread:
  id: ['input[name=searchthreadid] @value', 'a[href*="printthread.php"] @href ~ t=(\d+)']
  title: ['td.navbar strong', h1, title]
  post: './/table[starts-with(@id, "post")][.//div[starts-with(@id, "post_message_")]]'
  post_id: './/div[starts-with(@id, "post_message_")] @id ~ (\d+)'
  body: './/div[starts-with(@id, "post_message_")]'
  author: ['.bigusername', './/div[starts-with(@id, "postmenu_")]']
  author_link: 'a.bigusername @href'
  date: ['.//*[a[starts-with(@name, "post")]]/text()', 'td.thead']
  edited: './/div[@class="smallfont"]/em'
  quote: './/div[table[.//td[@class="alt2"]]][div[@class="smallfont"]]'
  furniture: './/div[table or pre]/div[@class="smallfont"] | .//a[img[contains(@src, "viewpost")]]'
post_meta:
  post_count: './/div[@class="smallfont"]/div ~ ^(?:Posts|Beiträge|Messages|Mensajes|Сообщений): ([\d,.]+)'
  rank: './/div[starts-with(@id, "postmenu_")]/following-sibling::div[1][@class="smallfont"]'
  attachments: 'a[href*="attachment.php"], a[href*="attachmentid="], a[href*="/attachments/"]'
members:
  list_url: 'a[href*="memberlist.php"], a[href*="/members/list"] @href'
  row: './/td[contains(@class, "alt1Active")][starts-with(@id, "u")]/..'
  website: './/a[img[contains(@src, "home")]] @href'
profile:
  marker: ['#username_box', './/td[@class="tcat"]/../following-sibling::tr//div[@class="bigusername"]']
  name: ['#username_box h1', 'div.bigusername']
  website:
    - './/dt[contains(., "Website") or contains(., "Webseite") or contains(., "Homepage") or contains(., "Home Page") or contains(., "Home page") or contains(., "Site") or contains(., "Sitio") or contains(., "Сайт")]/following-sibling::dd[1]/a @href'
    - './/*[@id="contactinfo" or @id="view-contactinfo"]//a[@target="_blank"][. = @href] @href'
    - './/td[text()[contains(., "Website") or contains(., "Webseite") or contains(., "Homepage") or contains(., "Home Page") or contains(., "Home page") or contains(., "Site") or contains(., "Sitio") or contains(., "Сайт")]]/a[@target="_blank"] @href'
