# vBulletin 2. Its stock templates have no classes, so rules rest on links and table cells.
extends: vbulletin3
fingerprints:
  - [vBulletin, vbulletin]
  - 'forumid='
  - 'action=getinfo'
options:
  any_age: {daysprune: '1000'}
  by_start: {}
page:
  trail: ['.breadcrumbs a', '(.//b[a[contains(@href, "index.php")]][a[contains(@href, "forumid=")]])[1]/a']
  pager: './/*[a[contains(@href, "pagenumber=")]][not(self::b)] | .//b[a[contains(@href, "pagenumber=")]]'
  current_page: ['option[selected]', '. ~ \[(\d+)\]']
  clock: './/font[contains(., "GMT")][not(.//font[contains(., "GMT")])] ~ .*\d:\d\d.*'
  zone: './/font[contains(., "GMT")][contains(., ":")][not(ancestor::p[ancestor::td[preceding-sibling::td]])] ~ ^All times are (GMT.{0,12})'
  login: './/form[not(//a[contains(@href, "threadid=")])]//input[@name="password"]'
  error: './/title[contains(., "Database Error") or contains(., "Database error")]'
listing:
  marker: 'select[name=daysprune], a[href*="sortfield="]'
  empty: []
  name: ['(.//*[@class="breadcrumbs"]//a[contains(@href, "forumid=")])[last()]', title]
  forum_link: './/tr[not(.//tr//tr)][not(.//a[contains(@href, "threadid=")][not(contains(@href, "goto="))])][count(td) > 2]//a[contains(@href, "forumid=")][not(contains(@href, "sort") or contains(@href, "daysprune"))]'
  forum_row: []
  row: './/tr[count(td) > 4][td[position() < 5]//a[contains(@href, "showthread.php") and contains(@href, "threadid=")]][not(.//tr[count(td) > 4])]'
  link: './/a[normalize-space()] @href ~ showthread\.php\?(?:s=\w*&)?threadid=\d+$'
  id: []
  sticky: ['./td @class ~ sticky', './td[position() < 5] ~ ^(?:Sticky|Wichtig):']
  moved: './td[position() < 5] ~ ^(?:Moved|Verschoben):'
  replies: ['td.replies', 'a[href*=whoposted], a[href^="javascript:who"]']
  views: td.views
  last_post: './td[.//a[contains(@href, "goto=lastpost")]][last()]'
thread:
  id: 'a[href*="newreply.php"], a[href*="printthread.php"] @href ~ threadid=(\d+)'
  title: title
  post: './/table[starts-with(@id, "post") or tr/td/a[starts-with(@name, "post")]][not(.//div[starts-with(@id, "post_message_")])]'
  post_id: ['. @id ~ ^post(\d+)$', 'a[name] @name ~ ^post(\d+)$']
  body: '(.//tr)[1]/td[2]'
  author: ['.author', '(.//td)[1]//b']
  author_link: 'a[href*="action=getinfo"] @href'
  date: '(./tr | ./tbody/tr)[2]/td[1]'
  edited: ['.editedby', './tr[1]/td[2]/p/font/i ~ ^Last edited.*']
  quote: []
  furniture: ['.editedby, .signature', './p[@align="right"] | ./font[1]', './p[font/i] ~ ^Last edited', './p ~ ^_{18}']
post_meta:
  post_count: '(.//td)[1] ~ Posts: (\d+)'
  rank: []
  attachments: 'a[href*="attachment.php"], a[href*="attachmentid="]'
members:
  row: './/body[.//a[contains(@href, "orderby=")]]//tr[not(.//tr)][count(td) > 3]'
  website: 'a[target=_blank] @href'
profile:
  marker: './/body[not(.//a[starts-with(@name, "post")])]//a[contains(@href, "action=addlist")][contains(@href, "userlist=ignore")]'
