"""Near-duplicates, and their groups."""

import itertools
import math
from collections import Counter

import numpy as np

from hidec.core.near_duplicates import NearDuplicateIndex
from samples import variant_rows

TEXTS, _, PRODUCTS = zip(*variant_rows(range(60)), strict=True)


def partition(groups):
    return {frozenset(np.flatnonzero(np.array(groups) == x).tolist()) for x in set(groups)}


def test_a_products_variants_are_one_group_even_under_a_long_shared_paragraph():
    shipping = " ".join(f"terms{n}" for n in range(200))
    for texts in (TEXTS, [f"{text} {shipping}" for text in TEXTS]):
        assert partition(NearDuplicateIndex.of(texts).groups()) == partition(PRODUCTS)


def test_names_join_groups_and_blank_ones_do_not():
    groups = NearDuplicateIndex.of(["a", "b", "B ", "c", "d"]).groups(["x", "x", "", "", ""])
    assert partition(groups) == partition([0, 0, 0, 1, 2])


def test_a_new_variant_has_a_copy_and_a_new_product_has_none():
    index = NearDuplicateIndex.of(TEXTS)
    assert index.has_duplicate(f"{text} sale" for text in TEXTS).mean() > 0.95
    assert not index.has_duplicate(row[0] for row in variant_rows(range(60, 120))).any()
    assert not index.take(np.arange(4)).has_duplicate(TEXTS[4:]).any()
    assert index.has_duplicate([]).shape == (0,)


def test_texts_without_spaces_or_words_are_told_apart():
    texts = [
        "不锈钢保温杯大容量便携水杯红",
        "不锈钢保温杯大容量便携水杯蓝",
        "折叠锯",
        "☕",
        "🍳",
        "",
    ]
    texts += [f"红蓝 {n}" for n in range(40)]
    assert partition(NearDuplicateIndex.of(texts).groups()[:6]) == partition([0, 0, 1, 2, 3, 4])


def test_signatures_agree_as_often_as_the_plain_formula_says():
    rng = np.random.default_rng(0)
    bags = [set(rng.choice(14, 8, p=np.arange(1, 15) / 105).tolist()) for _ in range(40)]
    counts = Counter(word for bag in bags for word in bag)
    weight = {word: math.log(41 / count) ** 2 for word, count in counts.items()}
    signatures = NearDuplicateIndex.of(" ".join(map(str, bag)) for bag in bags).signatures
    errors = [
        (signatures[i] == signatures[j]).mean()
        - sum(map(weight.get, a & b)) / sum(map(weight.get, a | b))
        for (i, a), (j, b) in itertools.combinations(enumerate(bags), 2)
    ]
    assert abs(np.mean(errors)) < 0.03 and np.std(errors) < 0.07
