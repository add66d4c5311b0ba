"""Cuts a page into blocks by where a browser puts its text, in the manner of VIPS."""

import re
from collections import defaultdict

from lxml import etree

from seeds_mining.crawl.blocks import Block, joined, runs
from seeds_mining.crawl.browser import Browser, BrowserFailed
from slicecore.markup import parse_html

_MOST_RUNS = 5000
# In pixels. By default paragraphs are 16 apart, and a heading has more room above it.
_WIDEST_GAP = 18
# Nothing that these name is loaded, and a refresh or a frameset would replace the page.
_NOT_RENDERED = ("script", "meta", "link", "base", "iframe", "frame", "object", "embed")
_START, _END = "\ue000", "\ue001"
_UNSETTABLE = re.compile(r"[\0-\x08\x0b-\x1f\ufffe\uffff]")  # lxml refuses to write these.
# Takes the marks out of the text, and only then measures, so that there is a single layout.
_MEASURE = """(() => {
  const walker = document.createTreeWalker(document, NodeFilter.SHOW_TEXT), marked = [];
  while (walker.nextNode()) {
    const node = walker.currentNode, mark = /\ue000(\\d+)\ue001/.exec(node.data);
    if (mark) marked.push([+mark[1], node]), node.data = node.data.replace(mark[0], "");
  }
  const range = document.createRange(), boxes = {};
  for (const [run, node] of marked) {
    range.selectNode(node);
    const {left, top, right, bottom} = range.getBoundingClientRect();
    if (right == left) continue;
    const [l, t, r, b] = boxes[run] ?? [left, top, right, bottom];
    boxes[run] = [Math.min(l, left), Math.min(t, top), Math.max(r, right), Math.max(b, bottom)];
  }
  return boxes;
})()"""


def visual_blocks(html: str, browser: Browser) -> list[Block]:
    """Return the page's blocks. Raise BrowserFailed."""
    root = parse_html(html.replace(_START, ""))
    found = runs(root)
    if len(found) > _MOST_RUNS:
        raise BrowserFailed
    for number, run in enumerate(found):
        for element, part in run.places:
            text = _UNSETTABLE.sub(" ", getattr(element, part))
            setattr(element, part, f"{_START}{number}{_END}{text}")
    etree.strip_elements(root, *_NOT_RENDERED, with_tail=False)
    marked = etree.tostring(root, method="html", encoding="unicode", doctype="<!doctype html>")
    boxes = {int(number): box for number, box in browser.evaluate(marked, _MEASURE).items()}
    labels = _clusters(list(boxes.values()), [found[number].is_menu for number in boxes])
    cluster_of = dict(zip(boxes, labels, strict=True))
    clusters: dict[int, list[Block]] = defaultdict(list)
    cluster = 0
    for number, run in enumerate(found):
        cluster = cluster_of.get(number, cluster)  # What has no box goes with the run before it.
        clusters[cluster].append(run)
    return [block for own in clusters.values() for block in joined(own, lambda *_: True)]


def _clusters(boxes: list[list[float]], is_menu: list[bool]) -> list[int]:
    """Cluster boxes by DBSCAN on the gaps between them. Menus are kept apart from prose."""
    import numpy as np
    from scipy.sparse import csr_matrix, vstack
    from sklearn.cluster import DBSCAN

    if not boxes:
        return []
    (left, top, right, bottom), menus = np.array(boxes).T, np.array(is_menu)
    rows = []
    for start in range(0, len(boxes), 100):  # All distances at once would not fit in memory.
        some = np.s_[start : start + 100, None]
        across = np.maximum(left - right[some], left[some] - right)
        down = np.maximum(top - bottom[some], top[some] - bottom)
        rows.append(csr_matrix((np.maximum(across, down) <= _WIDEST_GAP) & (menus == menus[some])))
    neighbours = vstack(rows).astype(float)
    labels = DBSCAN(eps=1, min_samples=1, metric="precomputed").fit_predict(neighbours)
    return [int(label) for label in labels]
