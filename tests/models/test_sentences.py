"""The sentence encoder, where it comes from, and its cache."""

import hashlib
import json
import pickle
import shutil
import sys

import huggingface_hub
import numpy as np
import pytest
from tokenizers import Tokenizer

from hidec.core.errors import DataError, MissingPackage, SettingsError
from hidec.models.pretrained import PINNED
from hidec.models.sentences import configuration
from hidec.models.sentences.cache import embed
from hidec.models.sentences.encoder import SentenceEncoder
from hidec.models.sentences.hub import find_encoder
from sentences import configure, modules, tiny_encoder

TEXTS = ["Novel", "a paperback", "jigsaw", "", "novel jigsaw"]
POOLING, PROMPTS = "1_Pooling/config.json", "config_sentence_transformers.json"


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


def plainly(folder, text, pool):
    """The unit vector that `pool` makes of the tokens' states."""
    encoder = find_encoder(str(folder), 8)
    ids = np.array([Tokenizer.from_file(str(folder / "tokenizer.json")).encode(text).ids])
    states = encoder._loaded[0].run(["states"], {"input_ids": ids, "attention_mask": 1 + 0 * ids})
    return pytest.approx((vector := pool(states[0][0])) / np.linalg.norm(vector), abs=1e-3)


def vector(folder, text):
    return find_encoder(str(folder), 8).encode([text])[0]


@pytest.mark.parametrize(
    ("mode", "flag", "pool"),
    [
        ("cls", "cls_token", lambda x: x[0]),
        ("lasttoken", "lasttoken", lambda x: x[-1]),
        ("max", "max_tokens", lambda x: x.max(0)),
        ("mean", "mean_tokens", lambda x: x.mean(0)),
        ("mean_sqrt_len_tokens", "mean_sqrt_len_tokens", lambda x: x.sum(0) / len(x) ** 0.5),
    ],
)
def test_it_pools_as_either_key_says(mode, flag, pool, folder):
    text = "novel jigsaw jigsaw cox"
    for settings in (
        {"pooling_mode": mode, "pooling_mode_weightedmean_tokens": True},  # the newer key wins
        {"pooling_mode": [mode]},
        {"pooling_mode_mean_tokens": False, f"pooling_mode_{flag}": True, "include_prompt": True},
    ):
        configure(folder, POOLING, settings)
        assert vector(folder, text) == plainly(folder, text, pool)


def test_a_network_that_holds_all_its_modules_gives_the_vector_itself(tmp_path):
    folder = tiny_encoder(tmp_path, pooled="sentence_embedding")
    configure(folder, "modules.json", modules("Transformer", "Pooling", "Dense"))
    assert vector(folder, "novel cox") == plainly(folder, "novel cox", lambda x: x.min(0))


def test_a_stored_encoder_keeps_the_pooling_that_its_model_learnt_from(tmp_path):
    folder = tiny_encoder(tmp_path / "source", pooled="sentence_embedding")
    find_encoder(str(folder), 8).save(tmp_path / "stored")
    configure(tmp_path, "stored/encoder.json", {"pooling": "mean", "max_tokens": 8})
    (found,) = SentenceEncoder.load(tmp_path / "stored").encode(["novel cox"])
    assert found == plainly(folder, "novel cox", lambda x: x.mean(0))


@pytest.mark.parametrize(
    ("name", "settings", "reason"),
    [
        (POOLING, {}, "does not say how it pools"),
        (POOLING, {"pooling_mode": "weightedmean"}, "pools by weightedmean"),
        (POOLING, {"pooling_mode": ["cls", "mean"]}, "pools by cls and mean"),
        (
            POOLING,
            {"pooling_mode_cls_token": 1, "pooling_mode_max_tokens": 1},
            "pools by cls_token",
        ),
        (POOLING, {"pooling_mode": "mean", "include_prompt": False}, "leaves its prompt out"),
        (POOLING, ["mean"], "settings that cannot be read"),
        (POOLING, {"pooling_mode": None}, "settings that cannot be read"),
        ("modules.json", modules("Transformer", "Pooling", "Dense"), r"lacks: \S+Dense"),
        ("modules.json", [{"type": "custom.Transformer", "path": ""}], "lacks: custom"),
        ("modules.json", [{}], "settings that cannot be read"),
    ],
)
def test_what_it_cannot_run_as_meant_is_refused(name, settings, reason, folder):
    configure(folder, PROMPTS, {"prompts": {"classification": "novel "}})
    configure(folder, name, settings)
    with pytest.raises(SettingsError, match=f"stack.encoder: .*{reason}"):
        find_encoder(str(folder), 8)


def test_the_default_network_is_known_under_any_name(folder, monkeypatch):
    expected = vector(folder, "novel cox")
    (folder / POOLING).unlink()
    digest = hashlib.sha256((folder / "onnx/model.onnx").read_bytes()).hexdigest()
    monkeypatch.setattr(configuration, "DEFAULT_NETWORK", digest)
    np.testing.assert_array_equal(vector(folder, "novel cox"), expected)


@pytest.mark.parametrize(
    ("name", "settings", "prompt"),
    [
        ("x", {"prompts": {"a": "A ", "classification": "C "}, "default_prompt_name": "a"}, "A "),
        ("x", {"prompts": {"Classification": "C ", "query": "Q ", "document": "D "}}, "C "),
        ("x", {"prompts": {"query": "Q ", "passage": "P "}, "default_prompt_name": None}, "Q "),
        ("x", {"prompts": {"query": "Q ", "document": ""}}, ""),
        ("e5-small-v2", {"prompts": {"query": "", "document": ""}}, "query: "),
        ("Multilingual-E5-base", {}, "query: "),
        ("multilingual-e5-large-instruct", {}, ""),
        ("base5-e50", {}, ""),
    ],
)
def test_the_prompt_is_the_one_for_texts_that_are_compared(name, settings, prompt, tmp_path):
    configure(folder := tiny_encoder(tmp_path / name), PROMPTS, settings)
    assert find_encoder(str(folder), 8).prompt == prompt


def test_an_e5_model_is_known_by_its_card_too(folder):
    (folder / "README.md").write_text('Add the prefix "query: " and "passage: " to input texts.')
    assert find_encoder(str(folder), 8).prompt == "query: "


def test_the_prompt_stands_before_each_text_and_is_saved(folder, tmp_path):
    bare = find_encoder(str(folder), 8)
    configure(folder, PROMPTS, {"prompts": {"classification": "cox "}})
    find_encoder(str(folder), 8).save(tmp_path / "saved")
    saved = SentenceEncoder.load(tmp_path / "saved")
    np.testing.assert_array_equal(saved.encode(["novel"]), bare.encode(["cox novel"]))
    assert saved.digest != bare.digest


def test_texts_are_lowered_if_it_says_so(folder):
    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    configure(folder, "tokenizer.json", tokenizer | {"normalizer": None})
    assert vector(folder, "Novel") @ vector(folder, "novel") < 0.5
    configure(folder, "sentence_bert_config.json", {"do_lower_case": True})
    np.testing.assert_array_equal(vector(folder, "Novel"), vector(folder, "novel"))


def test_external_weights_go_with_the_network(folder, tmp_path):
    apart = tiny_encoder(tmp_path / "apart", external=True)
    find_encoder(str(apart), 8).save(tmp_path / "saved")
    (apart / "onnx/model.onnx_data").unlink()
    saved = pickle.loads(pickle.dumps(SentenceEncoder.load(tmp_path / "saved")))
    np.testing.assert_array_equal(saved.encode(TEXTS), find_encoder(str(folder), 8).encode(TEXTS))
    with pytest.raises(SettingsError, match=r"has no onnx/model\.onnx_data"):
        find_encoder(str(apart), 8)


def test_external_weights_cannot_lie_outside_the_folder(tmp_path):
    network = tiny_encoder(tmp_path, external=True) / "onnx/model.onnx"
    network.write_bytes(network.read_bytes().replace(b"model.onnx_data", b"../modules.json"))
    with pytest.raises(DataError, match="must lie beside it"):
        find_encoder(str(tmp_path), 8)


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
    with pytest.raises(SettingsError, match=f"has no {name.removeprefix('onnx/')}. Export"):
        find_encoder(str(folder), 8)


@pytest.fixture
def hub(folder, tmp_path, monkeypatch):
    """Offers the folder at any commit, and gives the requests that it has got."""
    asked, cache = [], tmp_path / "hub"

    def listed(repository, revision):
        asked.append(("list", revision))
        return [x.relative_to(folder).as_posix() for x in folder.rglob("*")]

    def download(repository, name, revision):
        asked.append((name, revision))
        copy = cache / f"models--{repository.replace('/', '--')}/snapshots/{revision}/{name}"
        copy.parent.mkdir(parents=True, exist_ok=True)
        return shutil.copy(folder / name, copy)

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(cache))
    monkeypatch.setattr(huggingface_hub, "list_repo_files", listed)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    return asked


@pytest.mark.parametrize(
    ("name", "commit"), [next(iter(PINNED.items())), (f"some/encoder@{'a' * 40}", "a" * 40)]
)
def test_only_what_it_needs_is_downloaded_once_and_from_one_commit(name, commit, folder, hub):
    shutil.copy(folder / "onnx/model.onnx", folder / "onnx/model_quint8_avx2.onnx")
    (folder / "model.safetensors").touch()
    assert find_encoder(name, 8).width == 9
    files, commits = zip(*hub, strict=True)
    assert [x for x in files if "model." in x or "model_" in x] == ["onnx/model_quint8_avx2.onnx"]
    assert set(commits) == {commit}
    hub.clear()
    assert find_encoder(name, 8).width == 9 and not hub


@pytest.mark.parametrize("name", ["some/encoder", "./no/such/folder"])
def test_without_the_hub_it_says_what_to_do(name):
    with pytest.raises(SettingsError, match=r"is no folder.*copy the encoder to a folder"):
        find_encoder(name, 8)


def test_a_missing_package_names_the_extra(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(MissingPackage, match=r"onnxruntime.*the extra `semantic`"):
        find_encoder(str(folder), 8).encode(TEXTS)
