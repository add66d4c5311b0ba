# phpBB 2: subSilver and the themes made from it.
extends: phpbb3
fingerprints:
  - 'class="forumline"'
  - [phpbb.com, phpBB]
  - 'profile.php?mode='
  - ['class="gensmall"', 'class="postdetails"']
  - [privmsg.php, groupcp.php]
post_url: viewtopic.php?p={id}#{id}
signature_mark: _________________
page:
  next: []  # Its link of that name leads to the next thread.
  trail: 'span.nav a.nav'
  pager: './/span[@class="nav" or @class="gensmall"][.//a[contains(@href, "start=")]][not(ancestor::table[@class="forumline"])]'
  current_page: ['./b/b', './b']
  clock: 'span.gensmall ~ (?i)^(?:The time now is|Aktuelles Datum und Uhrzeit|La date/heure actuelle est)(.{10,32})'
  zone: './/span[@class="gensmall"][contains(., "GMT")][not(ancestor::table[@class="forumline"][.//span[@class="postbody"]])] ~ GMT.*'
  login: './/form[contains(@action, "login.php")][not(//a[@class="forumlink"])]'
  error: './/table[@class="forumline"][count(tr) = 2]//span[@class="gen"]'
listing:
  marker: 'select[name=topicdays]'
  name: a.maintitle
  forum_link: a.forumlink
  sticky: ['./td[1]/img @src ~ sticky|announce']
  moved: './/span[@class="topictitle"]/b[not(contains(., "["))][not(ancestor::tr[1]/td[1]/img[contains(@src, "sticky") or contains(@src, "announce")])]'
  replies: '(.//span[@class="postdetails"])[1]'
  views: '(.//span[@class="postdetails"])[2]'
  started: []
  last_post: './td[last()]//span[@class="postdetails"]/text()[1]'
thread:
  id:
    - 'a.maintitle @href ~ [?&]t=(\d+)'
    - './/form[.//select[@name="postdays"]] @action ~ [?&]t=(\d+)'
    - 'a[href*="mode=reply"] @href ~ [?&]t=(\d+)'
  title: [a.maintitle, './/a[contains(@href, "&postorder=asc&highlight=")][not(ancestor::*[@class="postbody"])]']
  post:
    - './/tr[(td | td/*)/span[@class="name"]][.//*[@class="postbody"]]'
    # Many themes give the name and the date a row of their own, above the text.
    - './/tr[(td | td/*)/span[@class="name"]][following-sibling::tr[1]//*[@class="postbody"]]'
  post_id: ['span.name a[name] @name ~ (\d+)', 'a[href*="p="] @href ~ [?&]p=(\d+)']
  body: '((. | following-sibling::tr[1][not((td | td/*)/span[@class="name"])])//*[@class="postbody"])[1]/ancestor::td[1]'
  author: span.name
  author_link:
    - 'self::tr[.//*[@class="postbody"]]/following-sibling::tr[1]//a[contains(@href, "viewprofile")] @href'
    - 'self::tr[not(.//*[@class="postbody"])]/following-sibling::tr[2]//a[contains(@href, "viewprofile")] @href'
  date: '(./td[last()]//span[@class="postdetails"])[1]/text()[1]'
  edited: '((. | following-sibling::tr[1])//*[@class="postbody"])[1]/ancestor::td[1]/span[@class="gensmall"]'
  quote: './/table[tr/td[@class="quote"]]'
  furniture: './span[@class="gensmall"] | .//table[tr/td[@class="code"]]/tr[1]'
post_meta:
  post_count: './td[1]/span[@class="postdetails"] ~ (?:Posts|Beiträge|Messages|Mensajes): (\d+)'
  rank: './td[1]/span[@class="postdetails"]/text()[1][not(preceding-sibling::br)]'
  joined: []
  attachments: 'a[href*="download.php?id="], .attachtable a[href*="download"], .attachtable a[href*="?id="]'
members:
  row: './/form[contains(@action, "memberlist") or .//select[@name="order"]]//table[@class="forumline"]//tr | .//body[.//select[@name="order"]][.//select[@name="mode"]]//table[@class="forumline"]//tr'
  website: ['a[target=_userwww] @href', './td[last()]/a @href']
profile:
  marker: './/table[@class="forumline"][not(.//*[@class="postbody" or @class="postdetails"][ancestor::tr[(td | td/*)/span[@class="name"]]])]//span[@class="genmed"]/a[contains(@href, "search_author=")]'
  name: 'a[href*="search_author="] @href ~ search_author=([^&]+)'
  website: 'a[target=_userwww] @href'
