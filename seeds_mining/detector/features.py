"""A page's words and structure as numbers. None of them names an engine.

The words are grouped by meaning, so that a language that the training pages lack still counts.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from math import log1p
from typing import cast

from lxml import etree

from slicecore.markup import Element

_MOST_ELEMENTS = 20_000
_LABEL_LENGTH = 60
_STATEMENT = 10  # What a page says of itself, once, counts as so many labels.
_CODE = {"script", "style", "option", "path"}


def _patterns(**sources: str) -> dict[str, re.Pattern[str]]:
    return {name: re.compile(source) for name, source in sources.items()}


FORUM_WORD = (
    r"\b(?:sub-?|unter)?(?:f[oó]ru[mn]\w{0,3}|foros?|foren|foorumi\w*|message ?boards?|bbs)\b"
    r"|форум|论坛|論壇|掲示板|フォーラム|게시판|انجمن|منتد|פורום|φόρουμ|diễn đàn"
)
_LABELS = _patterns(
    forum=FORUM_WORD,
    topic=r"\b(?:topics?|threads?|discussions?|them(?:a|en)|sujets?|temas?|t[oó]picos?|discussioni"
    r"|argomenti|onderwerpen|temat\w?|wątk\w+|konu\w{0,3}|trådar|тем[аы]?)\b|主题|主題|スレ|موضوع",
    posts=r"\b(?:posts|messages|beitr[aä]ge?|mensajes|mensagens|messaggi|berichten|post(?:y|ów)"
    r"|mesaj\w*|inlägg|сообщени[йяе])\b|帖|投稿数|نوشته|مشاركات",
    replies=r"\b(?:replies|antworten|réponses|respuestas|respostas|risposte|reacties|odpowiedzi"
    r"|cevap\w*|ответ(?:ы|ов))\b|回复|回覆|返信|پاسخ|ردود",
    last_post=r"\b(?:la(?:te)?st (?:post|message|reply|activ)|letzter? (?:beitrag|antwort)|dernier "
    r"message|[uú]ltim[oa] (?:mens|mess)|laatste bericht|ostatni post|son mesaj|последнее сообщ"
    r"|started by|most recent by)|最后发|最後發|آخرین|آخر مشاركة",
    views=r"\b(?:views|zugriffe|aufrufe|vues|affichages|vistas|visite|wyświetl\w+|просмотр\w*)\b|查看",
    joined=r"\b(?:joined|join date|registered|member since|registriert|dabei seit|mitglied seit"
    r"|inscri(?:t|ption)|registrado|iscritto|dołączył\w?|зарегистрирован|регистрация)\b|注册|عضویت",
    member=r"\b(?:members?|memberlist|mitglied\w*|membres?|miembros?|membros?|usuarios|utenti"
    r"|leden|użytkowni\w+|üye\w*|участник\w*|пользовател\w+)\b|会员|會員|کاربر",
    staff=r"\b(?:moderat\w+|modérateurs?|moderador\w*|administrator|модератор\w*)\b|版主",
    quote=r"\b(?:quote|zitat|zitieren|citer|citar|cita|cytuj|цитата|wrote:|said:|schrieb)|引用",
    write=r"\b(?:(?:new|start a|post a|post new) (?:topic|thread|discussion)|post (?:a )?reply"
    r"|neues thema|nouveau sujet|nuevo tema|новая тема|sticky|pinned|locked|unread)\b",
    online=r"who(?: is|'s) online|(?:users?|members?|guests?) (?:online|browsing)|offline|all times"
    r"|\bguests\b|\bgäste\b|\binvités\b|newest member|alle zeiten|часовой пояс|\bgmt\b|\butc\b",
    comments=r"\b(?:comments?|kommentare?|commentaires?|coment[aá]rios?|комментари\w+)\b",
    blog=r"read more|continue reading|leave a (?:reply|comment)|filed under|posted in|\bblogroll"
    r"|related (?:posts|articles|stories)|weiterlesen|lire la suite|le(?:er|ia) m|newsletter",
    shop=r"\b(?:cart|basket|checkout|shipping|warenkorb|panier|carrito|buy|shop|price)\b|[$€£] ?\d",
    review=r"\b(?:reviews?|stars?|ratings?|avis|bewertung\w*)\b",
    company=r"\b(?:about us|careers|our \w+|services|products|learn more|get started|press)\b",
    clock=r"\b\d\d?:\d\d\b|\bago\b|\bvor \d|\bil y a\b|\bhace \d|назад",
    votes=r"\b(?:\d+ (?:points?|votes?|answers?)|(?:up|down)-?votes?|asked|answered|karma|solved"
    r"|ask (?:a )?question|permalink)\b",
    reply=r"^(?:reply|antworten|répondre|responder|rispondi|odpowiedz|ответить|回复)$",
    wiki=r"\b(?:what links here|view source|view history|recent changes|on this page|edit this)\b",
    post_number=r"^#\d+$",
    pages=r"\b(?:page|seite|p[aá]gina|strona|страница) \d+ \w+ \d",
)
_LINKS = _patterns(
    forum=r"forum|foro\b|board",
    thread=r"thread|topic|discussion|/t/",
    member=r"member|profile?\b|/users?/|/u/|[?&;]u(?:id|ser)?=",
    post=r"#(?:p|post|msg|entry|comment_?|message)[-_]?\d|[?&/]posts?[-=/]\d|[?&]p=\d+[#&]",
    act=r"reply|quote|newthread|posting|register",
    dated=r"/(?:19|20)\d\d/\d\d?/|/(?:tag|category|blog|news|articles?|products?)/",
)
_CLASSES = _patterns(
    forum=r"forum|board",
    thread=r"thread|topic|discussion",
    post=r"post|message|msg|reply",
    member=r"avatar|user|member|poster|signature",
    last_post=r"last_?-?post|latest",
    vote=r"vote|score|karma|reputation",
    comment=r"comment",
    blog=r"\bwp-|widget|comment-(?:respond|form|author|meta)|byline",
    article=r"article|entry-|hero|product|card|slide|price|review",
)
# What a page says of itself to search engines, by schema.org's types and by its own address.
_TYPES = _patterns(
    discussion=r"DiscussionForumPosting|QAPage|SocialMediaPosting",
    other=r"\b(?:BlogPosting|(?:News|Tech)?Article|Product|Recipe|WPHeader)\b",
)
_OWN_ADDRESS = re.compile(r"forum|communit|discuss|board|/threads?/|topic|/questions?/|/t/|/r/")


def features(root: Element) -> dict[str, float]:
    """Return the page's features. Counts are damped: the tenth sign says less than the first."""
    counts: Counter[str] = Counter()
    labels, links, classes = Counter[str](), Counter[str](), Counter[str]()
    for element in islice(root.iter(etree.Element), _MOST_ELEMENTS):
        if name := element.get("class") or element.get("id"):
            classes[name[:200].lower()] += 1
        if element.tag == "a":
            links[element.get("href", "")[:300].lower()] += 1
        for text in (None if element.tag in _CODE else element.text, element.tail):
            if text and (words := " ".join(text.split())):
                _count_text(words, element, labels, counts)
    for group, patterns, texts in (
        ("word", _LABELS, labels),
        ("link", _LINKS, links),
        ("class", _CLASSES, classes),
    ):
        counts.update(dict(_matches(group, patterns, texts)))
    title = (root.findtext("head/title") or "").lower()
    counts["title:forum"] = _STATEMENT * bool(_LABELS["forum"].search(title))
    counts.update(dict.fromkeys(_self_description(root), _STATEMENT))
    counts["link:people"] = len(list(filter(_LINKS["member"].search, links)))
    return {name: log1p(min(count, 60)) for name, count in counts.items() if count}


def _self_description(root: Element) -> Iterator[str]:
    def found(path: str) -> str:
        return " ".join(cast(list[str], root.xpath(path)))

    types = found("//@itemtype") + found("//script[@type='application/ld+json']/text()")
    yield from (f"type:{name}" for name, pattern in _TYPES.items() if pattern.search(types))
    address = found("//link[@rel='canonical']/@href") + found("//meta[@property='og:url']/@content")
    if _OWN_ADDRESS.search(address):
        yield "address:forum"


def _count_text(words: str, element: Element, labels: Counter[str], counts: Counter[str]) -> None:
    if len(words) > _LABEL_LENGTH:
        counts["shape:paragraphs"] += element.tag == "p"
    elif words.replace(",", "").replace(".", "").isdecimal():
        counts["shape:numbers"] += element.tag != "a"
    else:
        labels[words.lower()] += 1
        counts["shape:headings"] += element.tag in ("h2", "h3")


def _matches(
    group: str, patterns: dict[str, re.Pattern[str]], texts: Counter[str]
) -> Iterator[tuple[str, int]]:
    for name, pattern in patterns.items():
        yield f"{group}:{name}", sum(count for text, count in texts.items() if pattern.search(text))
