"""The sentence encoder, where it comes from, and its cache."""

import pickle
import shutil
import sys

import huggingface_hub
import numpy as np
import pytest

from hidec.core.errors import DataError, MissingPackage, SettingsError
from hidec.models.sentences.cache import embed
from hidec.models.sentences.encoder import SentenceEncoder
from hidec.models.sentences.hub import find_encoder
from samples import file
from sentences import tiny_encoder

TEXTS = ["Novel", "a paperback", "jigsaw", "", "novel jigsaw"]


@pytest.fixture
def folder(tmp_path):
    return tiny_encoder(tmp_path / "encoder", positions=16)


@pytest.fixture
def encoded(monkeypatch):
    """The texts that have gone through a network."""
    seen, encode = [], SentenceEncoder.encode
    monkeypatch.setattr(
        SentenceEncoder, "encode", lambda self, x: seen.extend(x) or encode(self, x)
    )
    return seen


def test_vectors_are_unit_means_of_the_tokens_whatever_their_company(folder):
    encoder = find_encoder(str(folder), 16)
    vectors = encoder.encode(TEXTS * 20)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-3)
    assert vectors[0] @ vectors[1] > 0.9 > 0.3 > vectors[0] @ vectors[2]
    assert vectors[4] @ vectors[0] == pytest.approx(0.5**0.5, abs=0.1)
    np.testing.assert_array_equal(vectors[-5:], [encoder.encode([x])[0] for x in TEXTS])


def test_a_long_text_is_cut_and_too_many_tokens_are_named(folder):
    encoder = find_encoder(str(folder), 8)
    np.testing.assert_array_equal(*encoder.encode(["novel " * 8, "novel " * 8 + "saw " * 10**5]))
    with pytest.raises(DataError, match="cannot read 17 tokens"):
        find_encoder(str(folder), 17).encode(TEXTS)


def test_an_encoder_that_pools_by_its_first_token_does_so(folder):
    (folder / "1_Pooling").mkdir()
    file(folder, "1_Pooling/config.json", '{"pooling_mode_cls_token": true}')
    np.testing.assert_array_equal(*find_encoder(str(folder), 8).encode(["novel", "novel jigsaw"]))


def test_it_survives_pickling_and_the_loss_of_its_files(folder):
    encoder = find_encoder(str(folder), 8)
    vectors = encoder.encode(TEXTS)
    shutil.rmtree(folder)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(encoder)).encode(TEXTS), vectors)


def test_the_cache_gives_the_same_vectors_and_embeds_only_what_is_new(folder, encoded, tmp_path):
    encoder = find_encoder(str(folder), 8)
    embed(encoder, TEXTS[:2] * 2)
    found = embed(encoder, TEXTS)
    assert encoded == TEXTS
    np.testing.assert_array_equal(found, encoder.encode(TEXTS))
    assert not any(b"paperback" in x.read_bytes() for x in tmp_path.glob("cache/embeddings/*"))


def test_another_encoder_has_its_own_cache(folder, encoded):
    for tokens in (8, 9):
        embed(find_encoder(str(folder), tokens), ["novel"])
    assert encoded == ["novel", "novel"]


def test_a_damaged_cache_is_named_and_done_without(folder, tmp_path, messages):
    vectors = embed(encoder := find_encoder(str(folder), 8), TEXTS)
    next(tmp_path.glob("cache/embeddings/*")).write_bytes(b"rubbish" * 100)
    np.testing.assert_array_equal(embed(encoder, TEXTS), vectors)
    assert "embeddings are not cached" in messages()


@pytest.mark.parametrize("name", ["onnx/model.onnx", "tokenizer.json"])
def test_a_missing_or_damaged_file_is_named(name, folder):
    (folder / name).write_text("rubbish")
    with pytest.raises(DataError, match="the sentence encoder cannot"):
        find_encoder(str(folder), 8).encode(TEXTS)
    (folder / name).unlink()
    with pytest.raises(SettingsError, match=f"has no {name.removeprefix('onnx/')}. Export it"):
        find_encoder(str(folder), 8)


def test_only_the_files_that_it_needs_are_downloaded(folder, monkeypatch):
    asked = []
    files = ["model.safetensors", "onnx/model.onnx", "onnx/model_quantized.onnx", "tokenizer.json"]
    monkeypatch.setattr(huggingface_hub, "list_repo_files", lambda name: files)
    monkeypatch.setattr(
        huggingface_hub,
        "snapshot_download",
        lambda name, allow_patterns: asked.extend(allow_patterns) or folder,
    )
    assert find_encoder("some/encoder", 8).width == 9
    assert asked == ["onnx/model_quantized.onnx", "tokenizer.json", "1_Pooling/config.json"]


@pytest.mark.parametrize("name", ["some/encoder", "./no/such/folder"])
def test_without_the_hub_it_says_what_to_do(name):
    with pytest.raises(SettingsError, match=r"is no folder.*copy the encoder to a folder"):
        find_encoder(name, 8)


def test_a_missing_package_names_the_extra(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(MissingPackage, match=r"onnxruntime.*the extra `semantic`"):
        find_encoder(str(folder), 8).encode(TEXTS)
