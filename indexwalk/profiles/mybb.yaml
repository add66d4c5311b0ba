# MyBB 1.4 to 1.8, with or without search-friendly addresses.
engine: mybb
fingerprints:
  - [mybb.com, MyBB]
  - ['<!-- start: header', '<!-- start: footer']
  - jscripts/general.js
  - ['class="trow1', 'class="trow2']
urls:
  forum: ['forumdisplay\.php\?(?:.*&)?fid=(\d+)', '/forum-(\d+)(?:-page-\d+)?\.html', '/(Forum-[^/?]+)']
  thread: ['showthread\.php\?(?:.*&)?tid=(\d+)', '/thread-(\d+)[\w-]*\.html']
  member: ['member\.php\?(?:.*&)?uid=(\d+)', '/user-(\d+)\.html', '/User-([^/?]+)']
post_url: showthread.php?pid={id}#pid{id}
options:
  any_age: {datecut: '9999'}
  by_start: {sortby: started, order: asc}
  hides_old_threads: true
page:
  trail: ['.navigation > a', '.navigation a, .breadcrumb a']
  pager: '.pagination:not(.pagination_breadcrumb)'
  current_page: .pagination_current
  clock: ['#current_time', '#panel span[style*="right"]']
  login:
    - './/form[contains(@action, "member.php")][.//input[@type="password"]][not(ancestor::*[@id="quick_login" or @id="header" or @id="panel"])]'
    - './/td[@class="trow1"]/ol//a[contains(@href, "action=login")]'
    - 'input[name=pwverify]'
  error: './/table[contains(@class, "tborder")][count(.//tr) = 2][not(.//input)]//td[@class="trow1"]'
listing:
  marker: 'select[name=datecut], a[href*="sortby=subject"]'
  empty: './/table[.//a[contains(@href, "sortby=subject")]]//td[@colspan > 4][@class="trow1"]'
  name: '.navigation .active'
  forum_link:
    - './/tr[.//*[contains(@class, "ajax_mark_read") or starts-with(@id, "mark_read_")]][not(.//*[contains(@class, "forum_offlink") or contains(@src, "offlink")])]/td[2]//a'
    - './/td[starts-with(@class, "trow")]/strong/a[not(ancestor::tr[1]//*[contains(@class, "forum_offlink") or contains(@src, "offlink")])]'
  forum_threads: './parent::strong/parent::td/following-sibling::td[1] ~ ^[\d,. ]+$'
  row: './/*[starts-with(@id, "tid_")]/ancestor::tr[1]'
  link: ['a[id^=tid_]', '[id^=tid_] a']
  id: '[id^=tid_] @id ~ (\d+)'
  sticky: ['.forumdisplay_sticky', './self::*[following-sibling::tr/td[1]/@class = "trow_sep"][preceding-sibling::tr/td[1]/@class = "trow_sep"]']
  moved: ['.thread_status @class ~ move', './td[1]/img @src ~ move']
  replies: './/a[contains(@href, "hoposted") or contains(@href, "whoPosted")]'
  views: './td[a[contains(@href, "hoposted") or contains(@href, "whoPosted")]]/following-sibling::td[1]'
  started: .thread_start_datetime
  last_post: .lastpost
thread:
  id: ['input[name=tid] @value', 'a[href*="printthread.php"] @href ~ tid=(\d+)']
  title: ['.navigation .active', title]
  post: './/*[starts-with(@id, "post_")][self::div or self::table][.//*[starts-with(@id, "pid_")]]'
  post_id: '. @id ~ ^post_(\d+)$'
  body: './/*[starts-with(@id, "pid_")]'
  author: ['.//span[@class="largetext"]', '.author_information strong', '.post_author a']
  author_link: ['.//span[@class="largetext"]/a @href', '.post_author a @href']
  # The edit notice sits inside the date, and a recent date has its full form in a title.
  date:
    - './/*[contains(@class, "post_date")]/text() | .//*[contains(@class, "post_date")]/span[not(starts-with(@id, "edited_by_"))]/@title ~ .*\d.*'
    - '.post_date'
    - './tbody/tr[1]/td/div[contains(@class, "float_left")]/text()'
    - '(./tr | ./tbody/tr)[last()]/td[1]/span[@class="smalltext"]'
  edited: './/*[starts-with(@id, "edited_by_")]'
  furniture: './/div[contains(@class, "codeblock")]/div[@class="title"] | .//a[contains(@class, "quick_jump")]'
post_meta:
  post_count: ['.author_statistics, .post_author_info', './tr[1]/td[1] ~ (?:Posts|Beiträge): ([\d,.]+)']
  rank: './/div[@class="author_information"]/span[@class="smalltext"]/text()[1]'
  reputation: './/strong[starts-with(@class, "reputation_")]'
  attachments: './/a[contains(@href, "aid=")][not(contains(@href, "announcement"))] | .//img[contains(@src, "aid=")][contains(@class, "attachment")]'
members:
  list_url: 'a[href*="memberlist.php"] @href'
  row: './/table[.//td[@class="tcat" or @class="thead"]//a[contains(@href, "memberlist.php?")]]//tr[td[starts-with(@class, "trow")]][count(td) > 2]'
profile:
  marker: './/td[starts-with(@class, "trow")][preceding-sibling::td/strong]//a[contains(@href, "action=finduser")]'
  name: 'span.largetext'
  website: './/td[starts-with(@class, "trow")][preceding-sibling::td/strong]/a[@target="_blank"][. = @href] @href'
