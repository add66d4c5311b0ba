"""The HTML of the simulated board: the ids and classes that each version's themes share."""

from datetime import timedelta

SESSION = "s=0123456789abcdef0123456789abcdef&amp;"


def page(board, body):
    clock = (board.now + timedelta(hours=board.hours_east)).strftime("%I:%M %p")
    zone = f"All times are GMT {board.hours_east:+}. " if board.footer else ""
    where = 'class="smallfont" align="center"' if board.version == 3 else 'id="footer_time"'
    return f"""<html lang="{board.language}"><head><title>A board</title>
<meta name="generator" content="vBulletin {board.version}.2.0"></head><body>{body}
<div {where}>{zone}The time now is <span class="time">{clock}</span>.</div></body></html>"""


def error(board, words):
    if board.version == 3:
        return f'<table><tr><td class="panelsurround"><div class="panel">{words}</div></table>'
    return f'<div class="standard_error">{words}</div>'


def forums(board, children):
    form = {
        3: '<table><tr><td class="alt1Active" id="f{0}">{1}</td></tr></table>',
        4: '<ol><li class="forumbit_post"><div class="forumrow"><h2 class="forumtitle">{1}</h2>{2}'
        "</div></li></ol>",
    }[board.version]
    return "".join(
        form.format(key, _forum_link(key, name), _counts(board, key)) for key, name in children
    )


def _counts(board, forum):
    if not board.shows_counts:
        return ""
    threads = board.count(forum)
    return f'<ul class="forumstats"><li>Threads: {threads}</li><li>Posts: 9</li></ul>'


def trail(board, above, title):
    links = ['<a href="index.php">A board</a>', *(_forum_link(*forum) for forum in above)]
    if board.version == 3:
        crumbs = "".join(f'<span class="navbar">{link}</span>' for link in links)
        return f'{crumbs}<table><tr><td class="navbar"><strong>{title}</strong></td></tr></table>'
    crumbs = "".join(f'<li class="navbit">{link}</li>' for link in links)
    return f'<ul>{crumbs}<li class="navbit lastnavbit">{title}</li></ul>'


def pager(board, links, current):
    if not links:
        return ""
    if board.version == 3:
        here = '<td class="alt2"><strong>{0}</strong></td>'
        there, whole = (
            '<td><a href="{1}">{0}</a></td>',
            '<div class="pagenav"><table>{}</table></div>',
        )
    else:
        here = '<span class="selected"><a href="javascript://">{0}</a></span>'
        there, whole = '<span><a href="{1}">{0}</a></span>', '<form class="pagination">{}</form>'
    return whole.format(
        "".join((here if n == current else there).format(n, url) for n, url in links)
    )


def listing(board, threads):
    rows = "".join((_row3 if board.version == 3 else _row4)(board, thread) for thread in threads)
    if board.version == 3:
        return f'<table id="threadslist">{rows}</table>'
    return f'<div id="threadlist"><ol>{rows}</ol></div>'


def post(board, thread, position):
    key, when, member = thread.post_id(position), board.shown(thread.times[position]), position % 7
    author = f'href="member.php?{SESSION}u={member}">member{member}</a>'
    words = f'Words of post {key}. <a href="http://linked.example/{key}">A link</a>'
    if board.version == 3:
        return f"""<table id="post{key}"><tr><td class="thead"><a name="post{key}"></a>{when}</td>
<tr><td><div id="postmenu_{key}"><a class="bigusername" {author}</div>
<div class="smallfont">Member</div><div class="smallfont"><div>Posts: 1,204</div></div></td>
<td><div id="post_message_{key}"><div><div class="smallfont">Quote:</div>
<table><tr><td class="alt2">Quoted words</td></tr></table></div>{words}</div>
<div>__________________<br>A signature</div></td></tr></table>"""
    return f"""<ol><li id="post_{key}"><span class="date">{when}</span>
<a class="username" {author}<span class="usertitle">Member</span>
<dl class="userinfo_extra"><dt>Posts</dt><dd>1,204</dd></dl><div id="post_message_{key}">
<blockquote class="postcontent"><div class="bbcode_quote">Quoted words</div>{words}</blockquote>
</div><blockquote class="signature">A signature</blockquote></li></ol>"""


def _forum_link(key, name):
    return f'<a href="forumdisplay.php?{SESSION}f={key}">{name}</a>'


def _title(thread):
    address = f"showthread.php?{SESSION}t={thread.id}"
    return f'<a id="thread_title_{thread.id}" href="{address}">Thread {thread.id}</a>'


def _row3(board, thread):
    icon = '<img src="images/misc/sticky.gif">' if thread.sticky else ""
    return f"""<tr><td id="td_threadtitle_{thread.id}">{icon}{_title(thread)}</td>
<td class="alt2"><div class="smallfont">{board.shown(thread.times[-1])} by someone</div></td>
<td><a href="misc.php?do=whoposted">{len(thread.times) - 1}</a></td><td>40</td></tr>"""


def _row4(board, thread):
    return f"""<li class="threadbit"><div class="{"sticky" if thread.sticky else "nonsticky"}">
{_title(thread)}<div class="author"><span class="label">Started by <a>someone</a>,
{board.shown(thread.times[0])}</span></div>
<ul class="threadstats"><li>Replies: {len(thread.times) - 1}</li><li>Views: 40</li></ul>
<dl class="threadlastpost"><dd>someone</dd>
<dd>{board.shown(thread.times[-1])}</dd></dl></div></li>"""
