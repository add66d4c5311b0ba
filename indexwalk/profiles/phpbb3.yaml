# phpBB 3: prosilver, subsilver2 and the themes made from them.
engine: phpbb
fingerprints:
  - 'id="phpbb"'
  - [phpbb.com, phpBB]
  - ['class="topiclist', 'class="postprofile', 'class="tablebg']
  - ucp.php
  - 'memberlist.php?mode='
urls:
  forum: ['viewforum[\w-]*\.(?:php|html|php\.html)\?(?:.*&)?f=(\d+)', '-f(\d+)(?:-s?\d+)?(?:\.html|/)(?:$|\?|page)', '/forum(\d+)(?:\.html|/$)']
  thread: ['viewtopic[\w-]*\.(?:php|html|php\.html)\?(?:.*&)?t=(\d+)', '-t(\d+)(?:-s?\d+)?\.html', '/topic(\d+)(?:-\d+)?\.html']
  member: ['viewprofile&(?:.*&)?u=(\d+)', '-u(\d+)\b', '/memb(?:er|re)(\d+)', '/member/([^/?]+)']
post_url: viewtopic.php?p={id}#p{id}
page:
  trail: ['li.breadcrumbs a', '.breadcrumbs a', '.navlinks a, li.icon-home a']
  pager: ['div.pagination, ul.pagination', '.pagination', './/td[@class="gensmall"][b/a or b/strong]']
  current_page: ['li.active', './span/strong', './b/strong']
  clock: ['p.time', '#page-body > p.right, #page-body > p:not([class])', '#datebar td[align=right]']
  zone:
    - '#page-footer .rightside [title*="/"] @title'
    - '#page-footer .rightside, #nav-footer li, p.datetime ~ (?:UTC|GMT).*'
  login: ['#page-body form#login', 'form#login_forum', '#wrapcentre form[action*="mode=login"]']
  error: ['#message', '#errorpage']
listing:
  marker: ['body.section-viewforum', '#pagecontent']
  name: ['h2.forum-title', '#page-body h2', '#pageheader h2']
  forum_link:
    - './/a[contains(@class, "forumtitle") or contains(@class, "subforum")][not(ancestor::dl[contains(@class, "forum_link") or contains(@style, "forum_link")])]'
    - './/a[@class="forumlink"][not(ancestor::tr[1]/td[1]/*[contains(@src, "forum_link") or contains(@class, "forum_link")])]'
  forum_threads:
    - './self::a[contains(@class, "forumtitle")]/ancestor::dl[1]/dd[@class="topics"]/text()'
    - './self::a[@class="forumlink"]/ancestor::td[1]/following-sibling::td[1] ~ ^[\d,. ]+$'
  row: './/a[contains(@class, "topictitle")]/ancestor::*[self::li or self::tr][1]'
  link: a.topictitle
  sticky:
    - '. @class ~ sticky|announce'
    - 'dl @class ~ sticky|announce|global'
    - 'dl @style ~ sticky|announce'
    - './td[1]/img @src ~ sticky|announce'
    - './td[1]/span @class ~ sticky|announce'
  moved: ['dl @class ~ moved', 'dl @style ~ moved', './td[1]/img @src ~ moved', './td[1]/span @class ~ moved']
  replies: ['dd.posts', '(.//p[@class="topicdetails"])[1]']
  views: ['dd.views', '(.//p[@class="topicdetails"])[2]']
  started:
    - './/time[parent::div[contains(@class, "topic-poster")]]'
    - './/dt//div[contains(@class, "responsive-hide")]/text()'
    - './/dt/text() | .//dt/div[contains(@class, "list-inner")]/text()'
    - './td/a[@class="topictitle"] @title ~ ^[^:]{1,20}: (.{0,30}\d:\d\d.{0,20})$'
  last_post: ['dd.lastpost time', './/dd[contains(@class, "lastpost")]/span/text()', 'dd.lastpost', '(.//p[@class="topicdetails"])[3]']
thread:
  id: ['h2 a @href ~ [?&]t=(\d+)', 'h2 a @href ~ -t(\d+)\b', 'input[name=t] @value', 'a[href*="mode=reply"] @href ~ [?&]t=(\d+)']
  title: ['h2.topic-title', '.topic-title', '#page-body h2', '#pageheader h2', 'h2']
  post:
    - './/div[starts-with(@id, "p") and contains(concat(" ", @class, " "), " post ")]'
    - 'div.post:has(.postbody)'
    - './/table[@class="tablebg"][.//div[@class="postbody"]]'
  post_id: ['. @id ~ ^p(\d+)$', 'a[name] @name ~ ^p(\d+)$', '[id] @id ~ ^(?:p|post_content|profile)(\d+)$']
  body: ['.//div[@class="content"]', 'div.content', 'div.postbody']
  author:
    - './/p[@class="author"]//*[starts-with(@class, "username")]'
    - '.author strong'
    - '.postprofile [class^=username]'
    - '.postauthor'
  author_link: ['.//p[@class="author"]//strong/a @href', '.postprofile dt a @href', 'a[href*=viewprofile] @href']
  date:
    - './/p[@class="author"]//time'
    - './/*[self::p or self::div][@class="author" or starts-with(@class, "author ")]//text()[not(ancestor::strong or parent::*[starts-with(@class, "username") or @class="sr-only"])]'
    - './/p[contains(@class, "author")]/text()'
    - './/td[@class="gensmall"]/div[last()]/text()'
  edited: ['.//div[@class="notice"]/text()', './self::table//div[@class="postbody"]/following-sibling::*[@class="gensmall"][a]/text()']
  quote: './/div[@class="quotetitle" or @class="quotecontent"]'
  furniture: './/div[@class="codebox"]/p | .//dl[@class="codebox"]/dt | .//div[@class="codetitle"] | .//cite/a[@data-post-id] | .//div[@class="inline-attachment"]//dd[not(em)]'
post_meta:
  post_count: ['.//dd[@class="profile-posts"]', '.postprofile dd, span.postdetails ~ (?:Posts|Beiträge|Messages|Mensajes|Сообщения) ?: (\d+)']
  rank: './/dd[@class="profile-rank"]'
  joined: './/dd[@class="profile-joined"]/text()'
  attachments: './/a[contains(@href, "download/file") or (contains(@href, "download/") and contains(@href, "?id="))][not(contains(@href, "avatar"))] | .//img[contains(@src, "download/file") or (contains(@src, "download/") and contains(@src, "?id="))][not(contains(@src, "avatar"))]'
members:
  list_url: ['a[href*="memberlist.php"] @href ~ ^(?!.*mode=).*', 'a[href*="memberlist.php"] @href ~ .*memberlist\.php']
  row: ['table#memberlist tr', './/table[@class="tablebg"][tr/th/a[contains(@href, "memberlist.php")]]/tr']
  website: ['td.info a @href', './/a[img[contains(@src, "www")]] @href']
profile:
  marker: ['form#viewprofile', './/*[@id="pagecontent"]//td[@class="gen" or @class="genmed" or b]//a[contains(@href, "author_id=")][contains(@href, "sr=posts")][not(//table[tr/th/a[contains(@href, "memberlist.php")]])]']
  name: ['form#viewprofile dl.details dd span', '#pagecontent td[align=center] b.gen']
  website:
    - './/dl[contains(@class, "details")]/dt[contains(., "Website") or contains(., "Webseite") or contains(., "Homepage") or contains(., "Home Page") or contains(., "Home page") or contains(., "Site") or contains(., "Sitio") or contains(., "Сайт")]/following-sibling::dd[1]/a @href'
    - './/dl[contains(@class, "details")]/dd/a[. = @href] @href'
    - './/td[@class="gen"][contains(., "Website") or contains(., "Webseite") or contains(., "Homepage") or contains(., "Home Page") or contains(., "Home page") or contains(., "Site") or contains(., "Sitio") or contains(., "Сайт")]/following-sibling::td//a @href'
