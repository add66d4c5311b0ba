# Where the posts are on training sites that no profile reads. These rules are model-labelled.
# A rule alone finds the bodies, and the data set's own labels then give authors and days.
engines: [vanilla, discourse, stackexchange]
bodies:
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
  vanilla: div.Item-Body > div.Message
  discourse: div.crawler-post > div.post
  stackexchange: '.post-text, .js-post-body, span.comment-copy'
  fanfiction.net: './/td[a[@target="forum"]]'
  warriorforum.com: 'div[itemprop=text]'
  flyertalk.com: 'div[id^=post_message_]'
  flarum.org: div.Post-body
  slashdot.org: 'div[id^=comment_body_], div.body > div.p'
  lemmy.ml: '.comment-content > .md-div, .post-listing article > .md-div'
  gamespot.com: div.msg_text
  lobste.rs: 'div.comment_text:not(:empty), div.story_text'
  nairaland.com: div.narrow
  cookshack.com: 'div[id^=post_body_]'
  ricksteves.com: 'div[itemprop=text]'
  tripadvisor.com: div.postBody
  finewoodworking.com: div.comments__list-item__text
  woodworkingmasterclasses.com: div.forum-post-content
  permies.com: div.postText
  reddit.com: 'div.entry > form > div.usertext-body, [slot=text-body]:not([slot=text-body] *)'
# Whole rules, for the pages whose data set has no labels for single posts.
profiles:
  discourse:
    post: div.crawler-post
    body: div.post
    author: '.creator [itemprop=name]'
    date: time
  stackexchange:
    post: 'div.postcell, div.answercell, div.comment-body'
    body: '.js-post-body, .comment-copy'
    author: ['.comment-user', '[itemprop=author] > a']
    date: ['.relativetime-clean', '(.//*[@class="relativetime"])[last()]']
  nodebb:
    post: '[component=post]'
    body: '[component="post/content"]'
    author: '. @data-username'
    date: '.timeago:not([component="post/edit-indicator"] *)'
