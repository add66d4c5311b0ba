# What a learnt profile starts from: the names and words that boards of any engine use.
engine: generic
fingerprints: []
post_ids: board
page:
  pager: 'descendant::*/@class[contains(., "ag") or .="pg"][contains(., "ager") or contains(., "agina") or contains(., "aging") or contains(., "agenav") or contains(., "agelink") or .="pg" or .="pages"]/parent::*[not(self::body)][count(.//*) < 80]'
  current_page: './/*[contains(@class, "current") or contains(@class, "active") or contains(@class, "selected") or contains(@class, "Highlight")] ~ ^\[?(\d+)\]?$'
  next:
    - './head/link[@rel="next"] @href'
    - './/a[@rel="next"] @href'
    - './/a[contains("|Next|Next »|Next >|Next page|Weiter|Suivant|Siguiente|Далее|下一页|", concat("|", normalize-space(), "|"))][not(contains(@href, "=next"))] @href'
  feeds: './head/link[@rel="alternate"][contains(@type, "rss") or contains(@type, "atom")] @href'
listing:
  empty:
    - './/*[not(self::script)][text()[normalize-space()]] ~ (?i)^.{0,60}(?:\bno (?!new|unread)(?:\w+ )?(?:topics|threads|posts|discussions|messages)\b|(?:forum|board) is empty|n[o'']t (?:been )?any (?:topics|threads|posts)|keine (?:themen|beiträge)|(?:aucun|pas de) (?:sujet|message)|no hay (?:temas|mensajes)|нет (?:тем|сообщений)|尚无主题)'
  sticky:
    - 'descendant-or-self::*/@class | ./@id | ../@id | ../@class | .//img/@src | .//img[string-length(@alt) < 20]/@alt | .//a[img][string-length(@title) < 20]/@title ~ (?i)(?<!non)(?<!no-)(?<!tag-)(?<!category-)(?:sticky|stickthread|pinned|thumbtack|announce(?!ments))'
    - './/text()[not(ancestor::a)] ~ (?i)^\W*(?:sticky|pinned|announcement|important|wichtig|ankündigung|épinglé|annonce|fijo|важно|置顶)\b'
  moved:
    - 'descendant-or-self::*/@class | .//img/@src ~ (?i)(?<![a-z])i?moved?(?![a-z])'
    - './/text()[not(ancestor::a)] ~ (?i)^\W*(?:moved|verschoben|déplacé|movido|перемещ\w+)\b'
    - 'a ~ ^MOVED: '
    - 'self::*[.//td[normalize-space()="-"]]//a ~ ^Moved: '
thread:
  edited: './/*[@class][not(ancestor-or-self::blockquote)][contains(@class, "edit") or contains(@class, "Updated") or contains(@class, "modified") or @class="pstatus"] ~ ^.{0,120}\d:\d\d.{0,80}$'
  quote: './/div[contains(@class, "quote") or contains(@class, "Quote")][not(.//blockquote or ancestor::blockquote)] | .//div[contains(@class, "quote")][blockquote]/cite'
  furniture:
    - './/*[@class] @class ~ (?i)signat|(?<![\w-])(?:post|user|k?msg|message|[a-z]+[-_])?sig(?:gy|[-_]?line)?(?![\w-])|(?<![\w-])(?:(?:post|user|k?msg|message)[-_]?)?sign(?![\w-])|(?:post|last|k?msg)[-_]?edit|edit(?:markup|info|note)|pstatus|revision-log|code[-_]?(?:head|title)|message-options'
    - './/div[contains(@class, "codebox")]/p'
    # A list of attached files, which `post_meta` keeps.
    - './/*[self::section or self::div or self::dl or self::ul][@class] @class ~ (?i)(?<![a-z])(?:attachments|attach-?(?:box|list)|attachedfiles)(?![\w-])'
    - './/fieldset[legend[starts-with(normalize-space(), "Attached ")]]'
    # A thread's tags.
    - './/*[self::p or self::div or self::ul][contains(@class, "tag")][.//a][not(.//a[not(contains(@href, "tag"))])][not(.//p or .//br)]'
    # A form for replying. A poll's has no field for text.
    - './/form[.//textarea]'
    # A hidden copy of the post, which its button for quoting uses.
    - './/div[contains(@id, "quote")] @style ~ display: ?none'
    - './/*[self::p or self::div or self::span][not(following-sibling::*)] ~ (?i)^\W*(?:last edit(?:ed)?:? (?:by|at|on|\d)|zuletzt bearbeitet|von .{1,60} bearbeitet\]).{0,200}$'
    # A note of an edit in any language: a last box with a date and a time, all in brackets.
    - './/*[self::div or self::font or self::span][@id or @style or @color][not(following-sibling::*)] ~ ^\[[^\]]{0,80}\d{4}[^\]]{0,12}\d:\d\d[^\]]{0,40}\]$'
    # Unseen noise against copying. A spoiler has a name, or a button before it.
    - './/font[@class="jammer"] | .//span[@style="display:none"][not(* or @id or @class)][string-length() < 60][not(preceding-sibling::*[1][@onclick][not(self::img)])]'
  text_end:
    - './/hr[contains(@class, "sig")]'
    - './/br[following-sibling::node()[1][self::text()][starts-with(normalize-space(), "__________")][string-length(normalize-space()) <= 20]]'
    - './/br[following-sibling::node()[1][self::text()][normalize-space() = "------------------"]] | .//*[node()[1][self::text()][normalize-space() = "------------------"]]'
    - './br[following-sibling::node()[1][self::text()][contains(., "Edited ")][contains(., " time(s)") or contains(., "[Edited on ")]]'
post_meta:
  attachments: './/*[contains(@class, "ttach") or self::fieldset]//a[contains(@href, "ttach") or contains(@href, "download")]'
