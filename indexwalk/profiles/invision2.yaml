# Invision Power Board 1 and 2, and InvisionFree, which ran version 1.
engine: invision
fingerprints:
  - [Invision Power, invisionboard.com, IP.Board, InvisionFree]
  - [act=idx, act=Login]
  - [ipb_var_base_url, ipb_global.js, 'style_images/']
  - [ipbtable, ipbwrapper, navstrip]
urls:
  forum: ['[?&]showforum=(\d+)', '[?&]act=SF&(?:.*&)?f=(\d+)']
  thread: ['[?&]showtopic=(\d+)', '[?&]act=ST&(?:.*&)?t=(\d+)']
  member: ['[?&]showuser=(\d+)', 'act=Profile&(?:.*&)?MID=(\d+)']
  jump: ['&(?:view=getnewpost|hl=)$']
post_url: '{page}#entry{id}'
options:
  post_by_id: index.php?act=findpost&pid={id}
  any_age: {prune_day: '100'}
  by_start: {sort_key: start_date, sort_by: A-Z}
  hides_old_threads: true
page:
  trail: '#navstrip a'
  pager:
    - './/span[@class="pagecurrent"]/..'
    - './/a[starts-with(@href, "javascript:multi_page_jump")]/..'
  current_page: ['.pagecurrent', './b ~ \[(\d+)\]']
  clock: '#gfooter td:last-child ~ .*\d:\d\d.*'
  login: './/form[not(ancestor::*[@id="userlinks" or @id="userlinksguest"])]//table//input[@name="PassWord"] | .//*[@class="errorwrap"]/..//input[@name="PassWord"]'
  error: ['.errorwrap', '.tablefill .postcolor', './/title[contains(., "IPS Driver Error") or contains(., "Database Error")]']
listing:
  marker: 'select[name=prune_day]'
  name: '(.//*[@id="navstrip"]//a)[last()]'
  forum_link: './/tr[not(td[1]//img[contains(@src, "redirect")])]/td[span[@class="forumdesc" or @class="desc"]][b/a]//a'
  forum_threads: './parent::b/parent::td/following-sibling::td[1] ~ ^[\d,. ]+$'
  row: './/a[starts-with(@id, "tid-link-") or contains(@href, "who_posted")]/ancestor::tr[1]'
  link: ['a[id^=tid-link-]', './td[3]//a[normalize-space()][contains(@href, "showtopic=") or contains(@href, "act=ST")]']
  id: 'a[id^=tid-link-] @id ~ (\d+)'
  sticky:
    - './td[position() < 3]//img @src ~ pinned'
    - './td[3] ~ ^(?:Pinned|Sticky|Important|Wichtig|Angepinnt|Épinglé|Закреплено|Важно) ?:'
    - './self::*[following-sibling::tr[*[@class="darkrow1" or @class="rowborder"]/b]]'
  moved: './td[1]//img @src ~ moved'
  replies: ['a[href*=who_posted]']
  views: './td[6]'
  started: './td[3]//a[normalize-space()] @title ~ .*\d:\d\d.*'
  last_post: ['.//span[@class="lastaction"]/text()[1]', './td[7]/span/text()[1]']
thread:
  id: ['input[name=t] @value', 'a[href*="act=Print"] @href ~ [?&]t=(\d+)']
  title: ['.//*[@class="maintitle"]//b', title]
  post: './/div[@class="postcolor"]/ancestor::table[1][.//span[@class="postdetails"]]'
  post_id: ['div.postcolor @id ~ ^post-(\d+)', 'a[name^=entry] @name ~ (\d+)']
  body: div.postcolor
  author: 'span.normalname, span.unreg'
  author_link: 'span.normalname a @href'
  date: '(.//span[@class="postdetails"])[1]'
  edited: 'span.edit ~ .* - (.*\d:\d\d.*)|.*\d:\d\d.*'
  quote: 'div.quotetop, div.quotemain, table:has(> tr > td#QUOTE)'
  furniture: 'span.edit, div.codetop, div.quotetop a'
post_meta:
  post_count: '(.//span[@class="postdetails"])[2] ~ (?:Posts|Beiträge|Messages|Mensajes|Сообщений) ?: (\d[\d,.]*)'
  attachments: './/a[contains(@href, "act=Attach") or contains(@href, "act=attach")]'
members:
  list_url: 'a[href*="act=Members"] @href'
  row: './/*[self::body][.//select[@name="max_results"]]//tr[not(.//tr)][td[position() < 3]/*/a][count(td) > 3]'
profile:
  marker: '#profilename, .pp-name'
  name: ['#profilename', '.pp-name h3']
  website: ['#pp-entry-url-entry a @href', './/td[@class="row1"][preceding-sibling::td/b]/a[@target="_blank"] @href']
