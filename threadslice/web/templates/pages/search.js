// Searches the exported site. Each of search/1.js, 2.js and so on calls add() for its posts.
"use strict";
const PER_PAGE = 50, EXCERPT = 240;
const UNSPACED = "\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Thai}\\p{sc=Lao}\\p{sc=Khmer}\\p{sc=Hangul}";
const LETTER = `(?:(?![${UNSPACED}])[\\p{L}\\p{N}\\p{M}])`;
const WORD = new RegExp(`${LETTER}+\\*?|[${UNSPACED}]`, "gu");
const [count, list, more] = ["count", "hits", "more"].map(id => document.getElementById(id));
const typed = new URLSearchParams(location.search).get("q") || "";
const hits = [], sought = [];
let matches;

// Drops case, and the vowel marks of Arabic and Hebrew.
function folded(text) {
  const lower = text.normalize("NFKC").toLowerCase().replaceAll("ß", "ss");
  return lower.replace(/[\u0591-\u05c7\u0640\u064b-\u065f\u0670]/g, "").replace(/[أإآٱ]/g, "ا");
}

function phrasePattern(phrase) {
  const words = folded(phrase).match(WORD);
  if (!words) throw new SyntaxError(`${phrase} holds no word to search for.`);
  const spelled = words.map(word => {
    if (!new RegExp(LETTER, "u").test(word)) return word;
    return `${word.replace("*", `${LETTER}*`)}(?!${LETTER})`;
  });
  const start = spelled[0] === words[0] ? "" : `(?<!${LETTER})`;
  return new RegExp(start + spelled.join("[^\\p{L}\\p{N}]*"), "iu");
}

// Returns a test of folded text, by the grammar of slicecore/search.py.
function parse(search) {
  const tokens = search.replace(/[“”„‟«»「」『』＂]/g, '"').match(/"[^"]*"|[()"]|-(?=[^\s)-])|[^\s()"]+/g);
  const take = (...names) => names.includes(tokens[0]) && tokens.shift();
  const isWord = token => token && !/^(AND$|OR$|NOT$|-$|[()"])/.test(token);
  function anyOf() {
    const tests = [allOf()];
    while (take("OR")) tests.push(allOf());
    return text => tests.some(test => test(text));
  }
  function allOf() {
    const tests = [one()];
    while (take("AND") || (tokens.length && !["OR", ")"].includes(tokens[0]))) tests.push(one());
    return text => tests.every(test => test(text));
  }
  function one(isOneWord = false) {
    const negation = take("NOT", "-");
    if (negation) {
      const test = one(negation === "-");
      return text => !test(text);
    }
    if (take("(")) {
      const test = anyOf();
      if (!take(")")) throw new SyntaxError("A bracket is not closed.");
      return test;
    }
    if (take('"')) throw new SyntaxError("A quotation mark is not closed.");
    if (!tokens.length || take("AND", "OR", ")")) throw new SyntaxError("A word is missing.");
    const words = [tokens.shift()];
    while (!isOneWord && isWord(words[0]) && isWord(tokens[0])) words.push(tokens.shift());
    const pattern = phrasePattern(words.join(" "));
    sought.push(pattern);
    return text => pattern.test(text);
  }
  const test = anyOf();
  if (tokens.length) throw new SyntaxError("A bracket is not opened.");
  return test;
}

function add(post) {
  const words = post.opening && post.title ? `${post.title}\n${post.text}` : post.text;
  if (matches(folded(words))) hits.push(post);
}

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), {className});
  made.append(...children);
  return made;
}

function excerpt(text) {
  const found = sought.map(pattern => pattern.exec(text)).find(Boolean);
  if (!found) return [text.slice(0, EXCERPT)];
  const start = Math.max(found.index - EXCERPT / 3, 0), end = found.index + found[0].length;
  const before = (start ? "…" : "") + text.slice(start, found.index);
  const after = text.slice(end, end + EXCERPT) + (text.length > end + EXCERPT ? "…" : "");
  return [before, element("mark", "", found[0]), after];
}

function showMore() {
  for (const post of hits.slice(list.children.length, list.children.length + PER_PAGE)) {
    const title = element("a", "title", element("bdi", "", post.title || "No title"));
    title.href = post.address;
    const author = element("bdi", "", post.author || "unknown author");
    const about = element("p", "about", author, ` · ${post.day || "undated"}`);
    list.append(element("li", "hit", title, about, element("p", "body", ...excerpt(post.text))));
  }
  more.hidden = list.children.length === hits.length;
}

function searchPart(number) {
  const parts = Number(list.dataset.parts);
  if (number > parts) {
    count.textContent = `${hits.length.toLocaleString("en")} post${hits.length === 1 ? "" : "s"}`;
    hits.sort((a, b) => (a.day || "").localeCompare(b.day || ""));
    showMore();
    return;
  }
  count.textContent = `Searching… ${Math.round(100 * (number - 1) / parts)}%`;
  const script = Object.assign(document.createElement("script"), {src: `${number}.js`});
  script.onload = () => searchPart(number + 1);
  script.onerror = () => count.textContent = `The file search/${number}.js is missing.`;
  document.head.append(script);
}

more.onclick = showMore;
document.querySelector("[name=q]").value = typed;
try {
  if (typed.trim()) {
    matches = parse(typed);
    searchPart(1);
  }
} catch (error) {
  count.textContent = `This search cannot be read. ${error.message}`;
}
