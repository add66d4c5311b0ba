"""The few words that boards print around their content, in the commoner languages."""

import re


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


AGO = _any(
    r"\d.*\b(?:ago|her|fa|geleden|temu|назад|önce|lalu|sedan|siden|atrás)\b",
    r"\b(?:vor|il y a|hace|há|před) \d|\d ?\w{1,3}前",
)
RELATIVE = _any(
    AGO.pattern,
    r"\b(?:ago|today|yesterday|just now|heute|gestern|aujourd|hier|hoy|ayer|oggi|ieri)\b",
    r"\b(?:hoje|ontem|vandaag|gisteren|dzisiaj|wczoraj|сегодня|вчера|bugün|dün)\b|[今昨前]天",
)
JOINED = _any(
    r"join|regist|member since|last (?:seen|visit|online|active|login)|anmeld|angemeldet",
    r"dabei seit|mitglied seit|inscri|iscritt|ingreso|lid sinds|dołącz|rejestr|регистр|kayıt",
    r"注册|最后登录",
)
EDITED = _any(
    r"\bedit(?:ed|ado)?\b|modifi|bearbeit|geändert|änderung|édit|bewerkt|edyt|zmieni|редакт|измен|编辑"
)
LAST = _any(r"last|latest|recent|fresh|letzt|dernier|[úu]ltim|laatste|ostatn|последн|最后")
LAST_POST = _any(
    r"last (?:post|reply)|latest (?:post|reply)|letzter beitrag|dernier message|最后发表"
)
STARTED = _any(r"start|creat|first|erstellt|begonnen|créé|iniciad|создан")
REPLIES = _any(
    r"\brepl(?:y|ies)\b|antwort|réponse|respuesta|rispost|resposta|reacties|odpowiedzi|ответ",
    r"\bsvar\b|cevap|yanıt|回复|返信",
)
POSTS = _any(r"\bposts?\b|comment|answer|response|repl|beiträge|messages|mensajes|сообщени")
VIEWS = _any(r"view|hits|zugriffe|aufrufe|\bvue?s?\b|vistas|visit|просмотр|查看")
TOPICS = _any(
    r"\b(?:topics|threads|discussions|themen|sujets|temas|discussioni|tematy|темы?)\b|主题"
)
STICKY = _any(
    r"sticky|stickthread|pinned|(?<![a-z])pin(?:ned)?(?![a-z])|thumbtack|announce|important",
    r"wichtig|angeheftet|angepinnt|ankündigung|épinglé|annonce|fijo|przyklej|важно|закреп|置顶",
)
MOVED = _any(r"(?<![a-z])i?moved?(?![a-z])|verschoben|déplacé|movido|spostat|перемещ|перенес")
NEXT = _any(
    r"^\W*(?:next|older|weiter|nächste|suivante?|siguiente|successiv[ao]|próxim[ao]|volgende",
    r"następna|след\w*|далее|下一页)(?: page| seite| posts)?\W*$|^[>›→»]$",
)
PREVIOUS = _any(
    r"^\W*(?:prev(?:ious)?|newer|zurück|vorherige|précédente?|anterior|precedente|vorige",
    r"poprzednia|пред\w*|назад|上一页)(?: page| seite| posts)?\W*$|^[<‹←«]$",
)
EMPTY = _any(
    r"\bno (?:\w+ )?(?:topics|threads|posts|discussions|messages)\b|(?:forum|board) is empty",
    r"n[o']t (?:been )?any (?:topics|threads|posts)|keine (?:themen|beiträge)",
    r"(?:aucun|pas de) (?:sujet|message)|no hay (?:temas|mensajes)|нет (?:тем|сообщений)|尚无主题",
)
EDIT_NOTE = _any(
    r"\W*(?:edited \d+ times?|last edit(?:ed)?:? (?:by|at|on|\d)|zuletzt bearbeitet)",
    r"\[edit(?:ed|iert) (?:on|by|am) ",
)
MEMBER_FACT = _any(
    r"(?:posts|joined|join date|registered|member since|beiträge|registriert|dabei seit|messages",
    r"inscrit le|mensajes|сообщений):(?: |$)",
)
CODE_HEAD = _any(r"(?:code|quelltext|código|codice|kod|код):?(?: select all)?$")
REPLY_TITLE = _any(r"(?:re|aw|sv|odp): ")
NOTHING_NEW = _any(r"\b(?:new|unread|neuen|nouveau|новых)\b")
DENIED = _any(
    r"(?:must|need to|have to|requires you to) (?:be )?(?:log|sign|regist)"
    r"(?!.{0,40} to (?:create|post|reply|start|comment))",
    r"(?:not|n't) have (?:the )?(?:permission|access)(?! to (?:post|create))|no permission",
    r"not authori|off limits|access denied|only registered|members only",
    r"please (?:log|sign) ?in to (?:view|see|access)|keine berechtigung|нет доступа|没有权限",
)
ERROR = _any(
    r"\berror\b|not found|(?:not|n't) exist|bad request|invalid (?:thread|topic|forum)",
    r"incorrect or outdated|maintenance|\bfehler\b|\berreur\b|ошибка",
)
ARCHIVE_ERROR = _any(
    r"wayback machine (?:has not|doesn.t have)|excluded from the wayback|response at crawl time"
)
CLOCK = _any(
    r"current time|time (?:now|is now)|it is (?:currently|now)|es ist jetzt|aktuelle zeit",
    r"il est actuellement|nous sommes le|hora actual|текущее время|сейчас:",
    r"(?:forum|board|server) time|forumszeit",
)
ZONE = _any(
    r"all times|time ?zone|alle zeit|fuseau|heures (?:sont )?au|horarios|часовой|^GMT[-+]\d"
)
FORUM = _any(r"f[oó]rum|\bforos?\b|форум|论坛|message ?board|bulletin board|\bbbs\b")
BOARD_TALK = _any(
    r"\b(?:posts|joined|registered|replies|topics|threads|last post|new topic|new thread",
    r"post reply|quote|moderators?|beiträge|themen|antworten|zitieren|registriert|sujets|réponses",
    r"mensajes|temas|сообщений|ответов|цитата)\b|帖子|回复|主题",
)
NOT_A_NAME = _any(
    r"^\W*(?:by|von|par|por|de|da|di|door|posted by|started by|topic author|author",
    r"profile?|view profile|pm|e-?mail|www|online|offline",
    r"post history|find|quote|reply|report|send message|)\W*$",
)
