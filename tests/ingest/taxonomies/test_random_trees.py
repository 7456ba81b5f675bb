"""A random tree, written in each shape, reads back the same."""

import random

import pytest

WORDS = ["Food", "Tools", "Other", "Bed & Bath", "Café", "Vitamin D", "Toys", "Mugs", "C*", "Saws"]


def random_tree(rng):
    """From each node's position, such as (2, 1), to its path; in the order of an outline."""
    tree = {}

    def grow(position, path):
        is_inner = len(position) < 4 and (set(position) <= {1} or rng.random() < 0.6)
        for n, name in enumerate(rng.sample(WORDS, rng.randint(2, 4) * is_inner), 1):
            tree[*position, n] = (*path, name)
            grow((*position, n), (*path, name))

    grow((), ())
    return tree


def digits(position, between=""):
    return between.join(map(str, position))


def key(position):
    """An id that tells nothing of the tree."""
    return f"k{random.Random(digits(position)).randrange(10**9)}" if position else ""


def padded(cells):
    return ",".join([*cells, "", "", ""][:4])


ANY_ORDER = {
    "paths.txt": ("", lambda at, path: " > ".join(path)),
    "ids.txt": ("", lambda at, path: f"{key(at)} - {' > '.join(path)}"),
    "levels.csv": ("L1,L2,L3,L4", lambda at, path: padded(path)),
    "parents.csv": ("id,parent,name", lambda at, path: f"{key(at)},{key(at[:-1])},{path[-1]}"),
    "above.csv": ("name,parent", lambda at, path: f"{path[-1]},{' > '.join(path[:-1])}"),
    "dots.csv": ("code,name", lambda at, path: f"{digits(at, '.')},{path[-1]}"),
    "digits.csv": ("code,name", lambda at, path: f"{digits(at)},{path[-1]}"),
    "zeros.csv": ("code,name", lambda at, path: f"{digits(at):0<6},{path[-1]}"),
    "pairs.csv": ("code,name", lambda at, path: f"0{digits(at, '0'):0<7},{path[-1]}"),
    "ranks.csv": (
        "kind,code,name",
        lambda at, path: f"{'wxyz'[len(at) - 1]},{digits(at):0<4},{path[-1]}",
    ),
    "terms.obo": (
        "",
        lambda at, path: (
            f"[Term]\nid: {key(at)}\nname: {path[-1]}" + f"\nis_a: {key(at[:-1])}" * (len(at) > 1)
        ),
    ),
}
IN_ORDER = {
    "indented.txt": ("", lambda at, path: "  " * len(at) + path[-1]),
    "depths.csv": ("level,id,name", lambda at, path: f"{len(at)},{key(at)},{path[-1]}"),
    "names.csv": ("L1,L2,L3,L4", lambda at, path: padded([""] * (len(at) - 1) + [path[-1]])),
    "codes.csv": (
        "a,b,c,d,name",
        lambda at, path: f"{padded([''] * (len(at) - 1) + [key(at)])},{path[-1]}",
    ),
}


@pytest.mark.parametrize("name", ANY_ORDER | IN_ORDER)
def test_a_tree_reads_back_the_same(read, name):
    header, write = (ANY_ORDER | IN_ORDER)[name]
    for seed in range(15):
        tree = random_tree(rng := random.Random(seed))
        rows = [write(*node) for node in tree.items()]
        found = read("\n".join([header, *rows]).lstrip("\n"), name)
        assert sorted(found.values()) == sorted(map(" > ".join, tree.values())), seed
        if name in ANY_ORDER:
            rng.shuffle(rows)
            assert read("\n".join([header, *rows]).lstrip("\n"), name) == found, seed
