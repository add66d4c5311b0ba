# Where the posts are on training sites that no profile reads. These rules are model-labelled.
# A rule alone finds the bodies, and the data set's own labels then give authors and days.
engines: [vanilla, discourse, discuz, stackexchange]
bodies:
  tapatalk.com: div.content.noskim
  archlinux.org: div.postmsg:not(.postsignature)
  ubuntuusers.de: td.post > div.text
  proxer.me: div.kmsgtext
  kotik: div.kmsgtext
  amsel.de: td.forum_message
  hifi-forum.de: div.posting-text
  med1.de: div.messageText
  medhelp.org: '#subject_msg, div.resp_body'
  mumsnet.com: div.talk-post
  paradisi.de: 'article.posting [itemprop=text]'
  myparkinsons.org: './/center/table/tr[2]/td'
  openenergy: 'div.comment > div.content'
  phpjp: td.postcontent > div.post
  gazeta.pl: '[itemprop=articleBody], [itemprop=commentText]'
  sfd.pl: div.content-post
  hevostalli.net: p.PhorumMessage
  news.ycombinator.com: span.comment
  zhidao.baidu.com: '#wgt-ask > pre, pre.best-text, pre.answer-text'
  vanilla: div.Item-Body > div.Message
  discourse: div.crawler-post > div.post
  discuz: td.t_f
  stackexchange: '.post-text, .js-post-body, span.comment-copy'
