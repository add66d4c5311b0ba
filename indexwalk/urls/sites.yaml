# What is known of some URL shapes. The first entry whose `when` matches an address applies.
#
# `thread` and `forum` match the path and query, and their group is the id. `options` are tried on
# listings, and the walk checks that the order asked for is the order that came.

# Sites with shapes of their own. Those of forum hosts are in hosts.py.
- engine: gaia
  when: '//(?:www\.)?gaiaonline\.com/forum'
  thread: ['/t\.(\d+)', 'viewtopic\.php\?(?:.*&)?t=(\d+)']
  forum: ['/f\.(\d+)', 'viewforum\.php\?(?:.*&)?f=(\d+)']

# Sort parameters, by the shape of a listing's address.
- when: '//[^/]+\.zetaboards\.com/'
  options: {any_age: {cutoff: '100'}, hides_old_threads: true}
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
- when: '[?&](?:showforum=\d|act=SF&)'
  options:
    any_age: {prune_day: '100'}
    by_start: {sort_key: start_date, sort_by: A-Z}
    hides_old_threads: true
- when: '[/?]forums/[^/]+\.\d+/'
  options: {by_start: {order: post_date, direction: asc}}
- when: '[?&]page=Board&boardID=\d'
  options:
    any_age: {daysPrune: '1000'}
    by_start: {sortField: time, sortOrder: ASC}
