"""Turns labelled pages into examples, and fits the trees with scikit-learn."""

import random
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

from lxml import etree

from indexwalk.learn.body_features import body_candidates
from indexwalk.learn.byline_features import Byline, byline_candidates
from indexwalk.learn.model import Classifier, Features, Model
from indexwalk.learn.nodes import Node, Outline
from indexwalk.learn.training.pages import LabelledPost, TrainingPage, squeezed
from slicecore.markup import Element, remove

FIELDS = ("body", "author", "date")
_EXAMPLES_OF_A_PATH = 4
_POSTS_OF_A_PAGE = 5
_SCRAMBLED_SHARE = 0.35
_KEPT_SHARE = 0.8
_RIGHT_WEIGHT = 3
_LACKING_SHARE = 0.35
_OPTIONAL_ATTRIBUTES = (("href", "alt", "src"), ("class", "itemprop"))
_TIME_ATTRIBUTES = ("datetime", "data-time", "data-timestamp", "title", "content")
_CLOCK = re.compile(r"(?i)\b\d\d?:\d\d(?::\d\d)?(?: ?[ap]m)?")
_TREES = {"body": 120, "author": 80, "date": 80}


class NodeExample(NamedTuple):
    field: str
    features: Features
    is_right: bool


def examples(page: TrainingPage) -> list[NodeExample]:
    """Return a page's examples, and those of a plainer copy with all, one and no replies."""
    if page.posts is None:
        return []
    found = _examples_as_shown(page, page.posts)
    shown = page.posts
    if shown:
        _make_plainer(page.root, random.Random(page.name))
        found += _examples_as_shown(page, shown)
    for kept in (2, 1):
        if len(shown) > kept and _remove_replies([post.body for post in shown[kept - 1 :]]):
            shown = shown[:kept]
            found += _examples_as_shown(page, shown)
    return found


def _make_plainer(root: Element, chance: random.Random) -> None:
    """Take away some of what exports and simple boards lack: times, links, pictures or names."""
    lacking = [names for names in _OPTIONAL_ATTRIBUTES if chance.random() < _LACKING_SHARE]
    lacks_times = chance.random() < _LACKING_SHARE
    for element in root.iter(etree.Element):
        for name in [*chain(*lacking), *(_TIME_ATTRIBUTES if lacks_times else ())]:
            element.attrib.pop(name, "")
        for part in ("text", "tail") if lacks_times else ():
            if _CLOCK.search(text := getattr(element, part) or ""):
                words = filter(str.isprintable, text.split())  # lxml refuses control characters.
                setattr(element, part, _CLOCK.sub("", " ".join(words)))


def _remove_replies(bodies: list[Element]) -> bool:
    """Leave the first post alone on its page. Return False if the posts are not siblings."""
    around_last = [bodies[-1], *bodies[-1].iterancestors()]
    first = next(e for e in (bodies[0], *bodies[0].iterancestors()) if e.getparent() in around_last)
    later = list(first.itersiblings())
    last = next((sibling for sibling in later if sibling in around_last), None)
    if last is None or first in bodies[1].iterancestors():
        return False
    for sibling in later[: later.index(last) + 1]:
        remove(sibling)
    return True


def _examples_as_shown(page: TrainingPage, shown: list[LabelledPost]) -> list[NodeExample]:
    outline = Outline(page.root)
    posts = {outline.by_element[p.body]: p for p in shown if p.body in outline.by_element}
    found = list(_body_examples(outline, set(posts)))
    bodies = sorted(posts, key=lambda body: body.index)
    sample = bodies[:: len(bodies) // _POSTS_OF_A_PAGE + 1]
    for field, right_ones in (("author", _right_authors), ("date", _right_dates)):
        candidates = byline_candidates(outline, bodies, sample, field, page.language)
        for body, described in candidates.items():
            if right := right_ones(posts[body], [byline for byline, _ in described]):
                found += [NodeExample(field, each, byline in right) for byline, each in described]
    return found


def _body_examples(outline: Outline, bodies: set[Node]) -> Iterator[NodeExample]:
    """A wrapper that adds no text to a body is as right, if that holds for all of its path."""
    texts = {(body.offset, body.chars) for body in bodies}
    by_path: dict[object, list[tuple[Node, Features]]] = {}
    for node, features in body_candidates(outline):
        by_path.setdefault(node.path, []).append((node, features))
    for group in by_path.values():
        is_wrapper = all((node.offset, node.chars) in texts for node, _ in group)
        is_wrapper &= group[0][0].tag != "p"
        most = _EXAMPLES_OF_A_PATH * (2 if is_wrapper else 1)
        for node, features in group[:: len(group) // most + 1]:
            yield NodeExample("body", features, is_wrapper or node in bodies)


def _right_authors(post: LabelledPost, bylines: list[Byline]) -> list[Byline]:
    return [found for found in bylines if squeezed(found.text) == squeezed(post.author) != ""]


def _right_dates(post: LabelledPost, bylines: list[Byline]) -> list[Byline]:
    """Of the candidates that show the post's date, the most exact are right."""
    right = []
    for found in bylines:
        days = (found.shape and found.shape.days) or {}
        element = found.node.element
        is_labelled = post.date_element in (element, element.getparent())
        if post.days & set(days.values()) or (is_labelled and not post.days):
            right.append(found)
    exactness = {
        f: (bool(f.shape and f.shape.days), bool(f.shape and f.shape.clock)) for f in right
    }
    return [found for found in right if exactness[found] == max(exactness.values())]


def train(pages: list[tuple[TrainingPage, list[NodeExample]]]) -> Model:
    """Fit a classifier for each field. An engine's pages weigh less the more there are."""
    sizes = Counter((page.engine, page.is_thread) for page, _ in pages)
    chance = random.Random(0)
    model = {}
    for field in FIELDS:
        rows, labels = [], []
        for page, found in pages:
            kept_share = _KEPT_SHARE / sizes[page.engine, page.is_thread] ** 0.5
            for example in (example for example in found if example.field == field):
                if chance.random() > kept_share * (_RIGHT_WEIGHT if example.is_right else 1):
                    continue
                is_scrambled = chance.random() < _SCRAMBLED_SHARE
                rows.append(_scrambled(example.features) if is_scrambled else example.features)
                labels.append(example.is_right)
        model[field] = _fit(rows, labels, _TREES[field])
    return model


def _scrambled(features: Features) -> Features:
    """Return the features as they are when a page's class names and ids mean nothing."""
    return {name: value for name, value in features.items() if not name.startswith("name_")}


def _fit(rows: list[Features], labels: list[bool], trees: int) -> Classifier:
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.feature_extraction import DictVectorizer

    columns = DictVectorizer(sparse=False)
    fitted = HistGradientBoostingClassifier(
        max_iter=trees,
        learning_rate=0.12,
        max_leaf_nodes=16,
        l2_regularization=5,
        max_features=0.2,
        max_bins=63,
        early_stopping=False,
        random_state=0,
    ).fit(columns.fit_transform(rows), labels)
    # scikit-learn has no public way to the trees of this estimator.
    nested = [_nested(tree.nodes, 0, columns.feature_names_) for (tree,) in fitted._predictors]
    return Classifier(round(float(fitted._baseline_prediction.item()), 3), nested)


def _nested(nodes: Any, index: int, names: list[str]) -> Any:
    node = nodes[index]
    if node["is_leaf"]:
        return round(float(node["value"]), 3)
    branches = [_nested(nodes, node[side], names) for side in ("left", "right")]
    return [names[node["feature_idx"]], round(float(node["num_threshold"]), 4), *branches]
