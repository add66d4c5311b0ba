# What is known of some URL shapes. The first entry whose `when` matches an address applies.
#
# `thread` and `forum` match the path and query, and their group is the id. `options` are tried on
# listings, and the walk checks that the order asked for is the order that came.

# Hosted forums.
- engine: yuku
  when: '//[^/]+\.yuku\.com/'
  thread: ['^/topic/(\d+)']
  forum: ['^/forums/(\d+)']
- engine: zetaboards
  when: '//[^/]+\.zetaboards\.com/'
  thread: ['/topic/(\d+)']
  forum: ['/forum/(\d+)']
  options: {any_age: {cutoff: '100'}, hides_old_threads: true}
- engine: invisionfree
  when: '//[^/]+\.(?:invisionfree|zifboards)\.com/'
  thread: ['[?&]showtopic=(\d+)', '[?&]act=ST&(?:.*&)?t=(\d+)']
  forum: ['[?&]showforum=(\d+)', '[?&]act=SF&(?:.*&)?f=(\d+)']
  options: &invision
    any_age: {prune_day: '100'}
    by_start: {sort_key: start_date, sort_by: A-Z}
    hides_old_threads: true
- engine: proboards
  when: '//[^/]+\.(?:proboards\d*\.com|freeforums\.net|boards\.net)/'
  thread: ['^/thread/(\d+)', '[?&]thread=(\d+)']
  forum: ['^/board/(\d+)', '^(?!.*action=)[^?]*\?(?:.*&)?board=(\w+)']
- engine: tapatalk
  when: '//(?:www\.)?tapatalk\.com/groups/'
  thread: ['-t(\d+)(?:-s\d+)?\.html', 'viewtopic\.php\?(?:.*&)?t=(\d+)']
  forum: ['-f(\d+)/(?:index\S*)?(?:\?|$)', 'viewforum\.php\?(?:.*&)?f=(\d+)']
- engine: gaia
  when: '//(?:www\.)?gaiaonline\.com/forum'
  thread: ['/t\.(\d+)', 'viewtopic\.php\?(?:.*&)?t=(\d+)']
  forum: ['/f\.(\d+)', 'viewforum\.php\?(?:.*&)?f=(\d+)']

# Sort parameters, by the shape of a listing's address on any host.
- when: 'forumdisplay\.php\?(?:.*&)?fid=\d'
  options:
    any_age: {datecut: '9999'}
    by_start: {sortby: started, order: asc}
- when: 'forumdisplay\.php[?/](?:(?:.*&)?f=)?\d'
  options:
    any_age: {daysprune: '-1'}
    by_start: {sort: dateline, order: asc}
- when: '[?&;]board=\d+\.\d'
  options: {by_start: {sort: first_post}, separator: ;}
- when: '[?&]showforum=\d'
  options: *invision
- when: '[/?]forums/[^/]+\.\d+/'
  options: {by_start: {order: post_date, direction: asc}}
- when: '[?&]page=Board&boardID=\d'
  options:
    any_age: {daysPrune: '1000'}
    by_start: {sortField: time, sortOrder: ASC}
