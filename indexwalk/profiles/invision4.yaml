# Invision Community 4 and 5. Every date is exact. Its stock robots.txt forbids sorted listings.
engine: invision
fingerprints:
  - [Invision Community, Invision Power, invisioncommunity.com]
  - ipsApp
  - ipsSettings
  - [ipsDataItem, ipsComment, ipsData__item, ipsEntry]
urls:
  forum: ['/forum/(\d+)-[^/?]*/?(?:page/\d+/?)?(?:$|[?&])', 'controller=forums&(?:.*&)?id=(\d+)']
  thread: ['/topic/(\d+)-', 'controller=topic&(?:.*&)?id=(\d+)']
  member: ['/(?:profile|user)/(\d+)-']
  jump: ['[?&]do=getNewComment$']
post_url: '{page}#comment-{id}'
options:
  post_by_id: index.php?app=core&module=system&controller=content&do=find&content_class=forums_Topic&content_commentid={id}
  by_start: {sortby: start_date, sortdirection: asc}
page:
  trail: '.ipsBreadcrumb [data-role=breadcrumbList] a, .ipsBreadcrumb > ul:last-child a'
  pager: ul.ipsPagination
  current_page: [.ipsPagination_active, .ipsPagination__active]
  login: ['body[data-pagecontroller=login]', '#ipsLayout_mainArea input[type=password]', '#elError .fa-lock']
  error: '#elError, #elErrorMessage'
listing:
  marker: '.cForumTopicTable, .cTopicList, [data-tableid=topics]'
  name: h1
  forum_link:
    - './/*[@data-forumid or contains(@class, "cForumRow")][not(@data-categoryid)][not(.//*[contains(@class, "cForumIcon_redirect")])]//*[self::h3 or self::h4]/a'
    - '.ipsDataItem_subList a, .ipsSubList a, .cForumGrid__subforums a'
  row:
    - '.cForumTopicTable > li, .cTopicList > li, .cForumQuestions > li'
    - './/*[@data-rowid][not(ancestor::*[contains(@class, "ipsWidget")])]'
  link:
    - './/*[self::h4 or self::h2]//a[@data-ipshover-target][normalize-space()]'
    - './/*[self::h4 or self::h2]//a[normalize-space()][not(contains(@class, "ipsTag") or contains(@href, "/tags/") or contains(@href, "/profile/"))]'
  id: '. @data-rowid'
  sticky: '.fa-thumb-tack, .fa-thumbtack'
  moved: '.ipsDataItem_title .fa-arrow-right, .ipsDataItem_title .fa-arrow-left'
  replies: ['[data-stattype=forums_comments] .ipsDataItem_stats_number', '.ipsDataItem_stats .ipsDataItem_stats_number', '[data-stattype=forums_comments] [data-stat-value] @data-stat-value']
  views: '[data-stattype=num_views] .ipsDataItem_stats_number'
  started: ['.ipsDataItem_main .ipsDataItem_meta time', '.ipsData__main .ipsData__meta time']
  last_post: ['.ipsDataItem_lastPoster time', '.ipsData__last time']
thread:
  id: 'body[data-pagecontroller=topic] @data-pageid'
  title: ['h1.ipsType_pageTitle .ipsContained', h1]
  post: './/body[not(@data-pageapp) or @data-pageapp="forums"]//article[starts-with(@id, "elComment_")]'
  post_id: '. @id ~ (\d+)'
  body: ['[data-role=commentContent]', '.cPost_contentWrap .ipsType_richText', '.ipsRichText']
  author: ['aside .cAuthorPane_author strong > :not(button)', 'aside .cAuthorPane_author strong', '.cAuthorPane_author', '.ipsComment_author a', '.ipsEntry__username']
  author_link: ['.cAuthorPane_author a @href', '.ipsEntry__username a @href']
  date: ['.ipsComment_meta time', './/time[not(ancestor::blockquote or ancestor::aside)]']
  edited: './/*[@data-excludequote]//time[not(ancestor::blockquote)]'
  furniture: '[data-excludequote]'
post_meta:
  post_count: ['.cAuthorPane_info a[href*="/content"] @title', '.cAuthorPane_info li ~ ^([\d,.]+) (?:posts|Beiträge)$']
  rank: '[data-role=group]'
  likes: '[data-role=reactCountText]'
  attachments: 'a.ipsAttachLink'
members:
  row: './/body[@data-pagecontroller="search" or @data-pageapp="members"]//*[contains(@class, "ipsStreamItem_member")]'
profile:
  marker: '#elProfileHeader'
  name: '#elProfileHeader h1'
  website: './/*[@id="elProfileInfoColumn"]//li[*[contains(., "Website") or contains(., "Webseite") or contains(., "Homepage")]]//a @href'
