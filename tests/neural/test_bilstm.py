"""The second paper: its network, its treatment of rare classes and words, its text and its data."""

from collections import Counter

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import archives
from hidec.core.corpus import EXTRA, Corpus
from hidec.core.errors import DataError
from hidec.core.progress import silent
from hidec.core.split import split
from hidec.core.texts import Texts, Tokens
from hidec.io.files import read_json
from hidec.neural.contract import random_context
from hidec.neural.encoders.base import Encoder, Words, WordSettings
from hidec.neural.encoders.bilstm import BiLSTM, BiLSTMOptions
from hidec.neural.heads.attention import AttentionHead, AttentionOptions
from hidec.neural.training.rarity import ClassWeights, RaritySettings, Sampler, augment
from hidec.study.analysis.class_sizes import by_path
from hidec.study.corpora import catalogue, rakuten
from hidec.study.plan.params import Params, SplitSettings, make_plans
from hidec.text.cleaning import Cleaner
from hidec.text.lexicon import Lexicon, TextSettings
from hidec.text.vocabulary import UNKNOWN, Vocabulary
from samples import ONE_EPOCH, PARAMS, SHOP, sets, shop_task, tiny_spec

BATCH = random_context([5, 1, 3], 1).batch


def make_encoder(drop_connect=0.0, dropout=0.0):
    torch.manual_seed(0)
    words = Words(
        WordSettings(max_tokens=9, dropout=0), Vocabulary(Cleaner("spaces"), list("ab")), 4
    )
    BATCH.ids = torch.randint(3, BATCH.ids.shape)
    options = BiLSTMOptions(hidden=6, layers=2, dropout=dropout, drop_connect=drop_connect)
    return BiLSTM(options, words)


def test_the_encoder_is_torchs_bidirectional_lstm():
    encoder, whole = make_encoder(0.5, 0.5).eval(), torch.nn.LSTM(4, 6, 2, bidirectional=True)
    for suffix, directions in (("", encoder.forwards), ("_reverse", encoder.backwards)):
        for layer, direction in enumerate(directions):
            for name, weights in direction.lstm.named_parameters():
                getattr(whole, f"{name[:-1]}{layer}{suffix}").data = weights.data
    texts = encoder.words(BATCH).split(BATCH.lengths.tolist())
    torch.testing.assert_close(encoder(BATCH), torch.cat([whole(text)[0] for text in texts]))


def test_drop_connect_masks_the_recurrent_weights_in_training_only(monkeypatch):
    encoder, used, kernel = make_encoder(drop_connect=0.5), [], torch._VF.lstm
    monkeypatch.setattr(torch._VF, "lstm", lambda *x: used.append(x[2]) or kernel(*x), False)
    layers = [
        x.lstm for pair in zip(encoder.forwards, encoder.backwards, strict=True) for x in pair
    ]

    encoder.train()(BATCH).square().sum().backward()
    for lstm, (inward, recurrent, *_) in zip(layers, used, strict=True):
        dropped = recurrent == 0
        assert 0.3 < dropped.float().mean() < 0.7
        assert torch.equal(recurrent[~dropped], 2 * lstm.weight_hh_l0[~dropped])
        assert torch.equal(lstm.weight_hh_l0.grad == 0, dropped)
        assert torch.equal(inward, lstm.weight_ih_l0)

    used.clear()
    encoder.eval()(BATCH)
    assert all(torch.equal(x[1], lstm.weight_hh_l0) for lstm, x in zip(layers, used, strict=True))


def test_dropout_acts_between_the_layers():
    encoder = make_encoder(dropout=0.5).train()
    assert not torch.equal(encoder(BATCH), encoder(BATCH))
    assert encoder(BATCH).all()


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")
def test_drop_connect_keeps_the_fused_kernel():
    with torch.autograd.profiler.profile() as profile:
        make_encoder(0.5).train()(BATCH)
    assert Counter(event.name for event in profile.function_events)["aten::mkldnn_rnn_layer"] == 4


def test_attention_follows_the_equations_and_ignores_padding():
    options = AttentionOptions(attention_heads=3, dropout=0.3, threshold=0.5)
    head, context = AttentionHead(options, 4, SHOP, False).eval(), random_context([2, 7], 4)
    assert not head.attention(context)[0, :, 2:].any()
    for text, logits in zip(context.states.split([2, 7]), head.logits(context), strict=True):
        heads = zip(
            head.hidden.weight.chunk(3), head.hidden.bias.chunk(3), head.rating, strict=True
        )
        pooled = [(torch.tanh(text @ w1.T + b1) @ w2).softmax(0) @ text for w1, b1, w2 in heads]
        torch.testing.assert_close(logits, head.classifier(torch.cat(pooled)))
    assert not torch.equal(head.train().logits(context), head.logits(context))


@given(st.integers(1, 6), st.integers(1, 4))
def test_a_copy_is_its_text_and_then_some_of_its_replicas(size, replicas):
    rng, words = np.random.default_rng(0), np.arange(size)
    copies = [augment(words, replicas, rng) for _ in range(400)]
    assert all((copy[:size] == words).all() for copy in copies)
    assert max(np.bincount(copy[size:]).max() for copy in copies) == replicas
    assert {len(copy) - size for copy in copies} == set(range(1, size * replicas + 1))


def test_only_rare_classes_are_filled_up():
    classes = np.array([0, 1, 0, 2, 0, 0, 2, 0])
    sampler = Sampler(RaritySettings(class_size=4), Tokens(np.arange(8), np.arange(9)), classes)
    tokens, sources = sampler.draw(np.random.default_rng(0))
    assert sources[:8].tolist() == list(range(8))
    assert np.bincount(classes[sources]).tolist() == [5, 4, 4]
    assert [set(tokens[example]) for example in range(sampler.size)] == [{x} for x in sources]


def test_only_rare_words_are_dropped():
    tokens = Tokens(np.r_[[1] * 3, 2:1002, 2:1002], np.array([0, 2003]))
    sampler = Sampler(RaritySettings(word_dropout=0.25), tokens, np.array([0]))
    ids = sampler.draw(np.random.default_rng(0))[0].ids
    assert ids[:3].tolist() == [1, 1, 1]
    assert 0.2 < np.mean(ids == UNKNOWN) < 0.3
    assert tokens.ids.all()


def test_a_missed_class_weighs_more_in_the_next_epoch():
    weights, classes = ClassWeights(2, 2), np.array([0, 0, 0, 1])
    nll = -torch.tensor([1, 1, 1, 0.25]).log()
    assert torch.equal(weights(classes, nll), nll)
    weights.tally += weights.tally_of([(classes, nll)])
    weights.finish_epoch()
    expected = torch.tensor([1, 1, 1, 1 + 2 * 0.75])
    torch.testing.assert_close(weights(classes, torch.ones(4)), expected / expected.mean())


def test_augmented_rows_reach_training_alone(monkeypatch):
    seen, encode, task = {True: Counter(), False: Counter()}, Encoder.batch, shop_task(False)

    def batch(encoder, tokens, rows):
        seen[encoder.training].update(tuple(tokens[row]) for row in rows)
        return encode(encoder, tokens, rows)

    def rows_of(corpus):
        tokens = model.encoder.tokenize(corpus.texts)
        return Counter(tuple(tokens[row]) for row in range(len(corpus)))

    monkeypatch.setattr(Encoder, "batch", batch)
    model = tiny_spec(**ONE_EPOCH, **{"rare.class_size": 50}).fit(task, 1, "cpu", silent)
    assert seen[False] == rows_of(task.val)
    assert seen[True].total() == 7 * 50
    for copy in seen[True] - rows_of(task.train):
        assert any(copy[: len(row)] == row for row in rows_of(task.train))


def extension(tmp_path, train, archive):
    (tmp_path / "wordnet.zip").write_bytes(archive)
    (tmp_path / "wordnet.zip").chmod(0o664)
    steps = {"cleaning": "letters", "lemmas": str(tmp_path / "wordnet.zip"), "min_documents": 3}
    settings = TextSettings.parse(tiny_spec().options["text"] | steps)
    return Lexicon.build(settings, Texts.of(train), Texts.of([])).vocabulary


def test_the_extensions_six_steps_survive_without_wordnet(tmp_path):
    train = ["box goose lady woman glass runs caf tshirt"] * 3 + ["mug mug mug"]
    extension(tmp_path, train, archives.wordnet_zip()).save(tmp_path)
    (tmp_path / "wordnet.zip").unlink()
    read = Vocabulary.from_json(read_json(tmp_path / "vocabulary.json")).read
    assert read("BOXES, 12 Geese2\N{NO-BREAK SPACE}ladies'") == ["box", "goose", "lady"]
    assert read("Café T-shirt mug women glasses runs") == [
        "caf",
        "tshirt",
        "woman",
        "glass",
        "runs",
    ]


@pytest.mark.parametrize("archive", [b"text", archives.stop_words_zip()], ids=["text", "zip"])
def test_another_file_is_no_wordnet(archive, tmp_path):
    with pytest.raises(DataError, match="is not NLTK's wordnet"):
        extension(tmp_path, ["box"] * 3, archive)


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_rakutens_files_as_distributed(newline, tmp_path):
    (tmp_path / "train.tsv").write_text(archives.rakuten_tsv(1000), newline=newline)
    (tmp_path / "gold.tsv").write_text(archives.rakuten_tsv(7, header=True), newline=newline)
    corpus = rakuten.load(tmp_path / "train.tsv", tmp_path / "gold.tsv")
    assert all(text.startswith('"Big 12" kind') for text in corpus.texts)
    assert corpus.taxonomy.paths_of(corpus.labels)[:2] == [["3292 > 114 > 1231"], ["3292 > 114"]]
    settings = SplitSettings.parse(make_plans(Params.parse(PARAMS))["titles/split"])
    sides = split(corpus, settings, catalogue.CORPORA["rakuten"].protocol).split
    assert Counter(sides) == {"train": 800, "val": 100, "test": 100, EXTRA: 7}
    assert set(sides[-7:]) == {EXTRA}


@pytest.mark.parametrize("row", ["A saw\t", "A saw\t12>4\t2018"])
def test_a_rakuten_row_of_another_form_is_named(row, tmp_path):
    (tmp_path / "test.tsv").write_text(f"Title\tCategoryIdPath\nA mug\t12>3\n{row}\n")
    with pytest.raises(DataError, match="line 3: expected a title, a tab and a path"):
        rakuten.load(tmp_path / "test.tsv")


def test_the_challenges_test_file_is_used_only_if_it_is_there(tmp_path):
    files = catalogue.CORPORA["rakuten"].files
    assert len(files({"rakuten_test": str(tmp_path / "gold.tsv")})) == 1
    (tmp_path / "gold.tsv").touch()
    assert len(files({"rakuten_test": str(tmp_path / "gold.tsv")})) == 2


def test_a_path_is_right_only_as_a_whole():
    def side(gold, decoded):
        labels, answers = (sets(SHOP, *([path] for path in x)) for x in (gold, decoded))
        return Corpus.of(SHOP, gold, Texts.of(gold), labels), answers

    train = side(["books", "tools > saw", "tools > saw"], ["books", "tools", "tools > saw"])
    test = side(["books", "food"], ["food", "food"])
    assert by_path({"train": train, "test": test}) == {
        "train_rows": [2, 1],
        "train_right": [1, 1],
        "test_rows": [0, 1],
        "test_right": [0, 0],
    }
