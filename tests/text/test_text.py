import gzip
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from gensim.models import KeyedVectors
from gensim.test.utils import datapath
from hypothesis import given
from hypothesis import strategies as st

import archives
from hidec.core.errors import DataError, SettingsError
from hidec.core.texts import Texts
from hidec.neural.encoders.base import Encoder, Words, WordSettings
from hidec.text.cleaning import Cleaner
from hidec.text.lexicon import Lexicon, TextSettings
from hidec.text.vectors import read_vectors
from hidec.text.vocabulary import UNKNOWN, Vocabulary

GLOVE_EXCERPT = datapath("test_glove.txt")
DEFAULTS = {"cleaning": "paper", "stop_words": "none", "min_count": 1, "vectors": "random"}


def lexicon(train, val=(), width=50, **changes):
    settings = TextSettings(**DEFAULTS | changes, width=width)
    return Lexicon.build(settings, Texts.of(train), Texts.of(val))


def test_the_papers_cleaning():
    words = Cleaner("paper", frozenset({"the"}))("The firm's Q3 sales DON'T top $1.25bn, o'clock!")
    assert words == ["firm", "'s", "q3", "sales", "do", "n't", "top", "25bn", "o'clock"]


@given(st.text(st.characters(codec="ascii")))
def test_ascii_has_the_words_that_it_would_have_among_other_scripts(text):
    assert [*Cleaner("unicode")(text), "é"] == Cleaner("unicode")(f"{text} é")


def test_unicode_cleaning_keeps_every_script():
    words = Cleaner("unicode")("Cafe\u0301 ПРИВЕТ 手机x5 हिन्दी 4")
    assert words == ["café", "привет", "手", "机", "x5", "हिन्दी", "4"]


def test_rare_and_unseen_words_are_unknown():
    vocabulary = Vocabulary.count(Cleaner("paper"), ["often " * 10 + "rare " * 9], min_count=10)
    tokens = vocabulary.encode(["rare often unseen", "!"])
    assert tokens.ids.tolist() == [UNKNOWN, 1, UNKNOWN, UNKNOWN]
    assert tokens.lengths.tolist() == [3, 1]


def test_an_empty_vocabulary_is_an_error():
    with pytest.raises(DataError, match=r"lower text\.min_count"):
        lexicon(["one of each"], min_count=10)


def test_the_stop_list_is_the_one_asked_for(tmp_path, server):
    (tmp_path / "own.txt").write_text("Cat\n")
    lists = {
        "none": ["about", "cat", "the"],
        "sklearn": ["cat"],
        str(tmp_path / "own.txt"): ["about", "the"],
        server.offer("stopwords.zip", archives.stop_words_zip()): ["about", "cat"],
    }
    assert {x: lexicon(["about the cat"], stop_words=x).vocabulary.words for x in lists} == lists


def test_a_stop_list_never_falls_back(server, tmp_path):
    (tmp_path / "empty.txt").touch()
    with pytest.raises(DataError, match="is empty"):
        lexicon(["cat"], stop_words=str(tmp_path / "empty.txt"))
    with pytest.raises(SettingsError, match="choose from: nltk, sklearn, none"):
        lexicon(["cat"], stop_words="ntlk")
    with pytest.raises(DataError, match=r"text\.stop_words"):
        lexicon(["cat"], stop_words=server.offer("stopwords.zip", 404))


def test_real_glove_vectors_with_random_rows_for_missing_words():
    found = lexicon(["the the the people people zzz qqq"], vectors=GLOVE_EXCERPT)
    glove = KeyedVectors.load_word2vec_format(GLOVE_EXCERPT, no_header=True)
    np.testing.assert_array_equal(found.vectors[1:3], glove[["the", "people"]])
    assert found.coverage == 0.5
    assert 0.3 < found.vectors[3:].std() < 1


def test_word2vec_learns_from_the_training_split_alone():
    train = ["red apple tree", "green pear tree"] * 20
    first, second = (lexicon(train, [val], vectors="word2vec") for val in ("red zz", "zz red"))
    np.testing.assert_array_equal(first.vectors, second.vectors)
    assert first.coverage == 5 / 6


@pytest.mark.parametrize("name", ["w2v.txt", "w2v.bin", "glove.txt.gz", "glove.6B.zip"])
def test_every_vector_format_gives_the_same_vectors(tmp_path, name):
    text, path = archives.glove_text(["cat", "dog"], 100), tmp_path / name
    (tmp_path / "plain.txt").write_text(text)
    vectors = KeyedVectors.load_word2vec_format(tmp_path / "plain.txt", no_header=True)
    if name.startswith("w2v"):
        vectors.save_word2vec_format(str(path), binary=name.endswith("bin"))
    elif name.endswith("zip"):
        path.write_bytes(archives.glove_zip(["cat", "dog"]))
    else:
        path.write_bytes(gzip.compress(text.encode()))
    found = read_vectors(path, ["dog", "bird"], 100)
    assert list(found) == ["dog"]
    np.testing.assert_array_equal(found["dog"], vectors["dog"])


def test_a_phrase_does_not_lend_its_vector_to_its_first_word(tmp_path):
    (tmp_path / "840B.txt").write_text("the 1 1\nat name@domain.com 2 2\nat 3 3\n")
    assert read_vectors(tmp_path / "840B.txt", ["at"], 2)["at"].tolist() == [3, 3]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("cat 1 2 3\n", "width is 2, but .* have 3"),
        ("dog 1 2\ncat 1\n", "line 2: fewer than 2"),
        ("cat one two\n", "no GloVe or word2vec file"),
        ("dog 1 2\n", "none of the corpus's"),
    ],
)
def test_a_wrong_vector_file_is_named(tmp_path, content, message):
    (tmp_path / "vectors.txt").write_text(content)
    with pytest.raises(DataError, match=message):
        read_vectors(tmp_path / "vectors.txt", ["cat"], 2)


def test_a_word_with_ngrams_is_the_sum_of_their_vectors_even_if_unknown():
    texts = ["otitis colitis colitis", "rhinitis"]
    vocabulary = Vocabulary.count(Cleaner("spaces"), texts, 2).with_ngrams(texts, [4])
    assert (vocabulary.words, vocabulary.ngrams) == (["colitis"], ["itis", "tis>"])
    words = Words(WordSettings(max_tokens=9, dropout=0), vocabulary, 3)
    encoder, tokens = (
        SimpleNamespace(words=words, device="cpu"),
        vocabulary.encode(["x", "", "gastritis colitis"]),
    )
    unknown, colitis, *ngrams = words.vectors.weight
    shared = sum(ngrams) / 3**0.5
    expected = torch.stack([unknown + shared, colitis + shared, unknown])
    torch.testing.assert_close(words(Encoder.batch(encoder, tokens, np.array([2, 1]))), expected)
