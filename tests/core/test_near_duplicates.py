"""Near-duplicates, and their groups."""

import itertools
import math
import re
import zlib
from collections import Counter

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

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


def plain_signature(text, index):
    plain, draws = " ".join(text.casefold().split())[:20_000], []
    weights = dict(zip(index.words.tolist(), index.weights.tolist(), strict=True))
    for word in re.findall(r"[^\W_]+", plain) or plain or " ":
        number = zlib.crc32(word.encode()) or 1
        x = number * 64 + np.arange(64, dtype=np.uint64)
        x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9
        x = (x ^ x >> 27) * 0x94D049BB133111EB
        x ^= x >> 31
        times = np.float32(-np.log(((x >> 12) + 0.5) / 2**52) / weights.get(number, weights[0]))
        draws.append(times.view(np.uint32) & 0xFFFFFF00 | x.astype(np.uint8))
    return np.min(draws, axis=0).astype(np.uint8)


@given(st.lists(st.text("aB1_ -\x1c\nß", max_size=9), min_size=1, max_size=5))
@example(["a" * 19_998 + " bc d"])
def test_signatures_are_the_plain_ones(texts):
    index = NearDuplicateIndex.of(texts)
    np.testing.assert_equal(index.signatures, np.array([plain_signature(x, index) for x in texts]))
    assert all(index.has_duplicate([text])[0] for text in texts)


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
