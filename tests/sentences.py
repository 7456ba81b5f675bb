"""A tiny sentence encoder in ONNX. It knows what the words of MEANINGS mean, and no others."""

import json

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

MEANINGS = [
    ["books", "novel", "paperback"],
    ["apple", "braeburn", "cox"],
    ["pear", "conference", "williams"],
    ["saw", "hacksaw", "jigsaw"],
    ["other", "sundry"],
    ["food", "fruit"],
    ["tools"],
    ["hammer", "mallet"],
]


def configure(folder, name, settings):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text(json.dumps(settings))


def modules(*kinds):
    """As in modules.json."""
    return [
        {"type": f"sentence_transformers.models.{kind}", "path": f"{number}_{kind}"}
        for number, kind in enumerate(kinds)
    ]


def tiny_encoder(folder, positions=512, pooled=None, external=False):
    """Like a real one, it fails on more tokens than it has positions. `pooled` names a second
    output, which has the least of the tokens' states."""
    words = ["[UNK]", *(word for words in MEANINGS for word in words)]
    kinds = [0, *(n for n, words in enumerate(MEANINGS, 1) for _ in words)]
    table = np.eye(len(MEANINGS) + 1, dtype=np.float32)[kinds]
    table += np.random.default_rng(0).normal(0, 0.05, table.shape).astype(np.float32)
    table[0] *= 0.1
    tokenizer = Tokenizer(models.WordLevel({x: n for n, x in enumerate(words)}, "[UNK]"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = (
        normalizers.Lowercase(),
        pre_tokenizers.Whitespace(),
    )
    constants = {
        "table": table,
        "places": np.zeros((positions + 1, 1), np.float32),
        "axis": np.int64(1),
    }
    nodes = [
        helper.make_node("Gather", ["table", "input_ids"], ["words"]),
        helper.make_node("CumSum", ["attention_mask", "axis"], ["positions"]),
        helper.make_node("Gather", ["places", "positions"], ["zeros"]),
        helper.make_node("Add", ["words", "zeros"], ["states"]),
    ]
    outputs = [helper.make_tensor_value_info("states", TensorProto.FLOAT, [None, None, None])]
    if pooled:
        nodes.append(helper.make_node("ReduceMin", ["states"], [pooled], axes=[1], keepdims=0))
        outputs.append(helper.make_tensor_value_info(pooled, TensorProto.FLOAT, [None, None]))
    graph = helper.make_graph(
        nodes,
        "tiny",
        [
            helper.make_tensor_value_info(x, TensorProto.INT64, [None, None])
            for x in ("input_ids", "attention_mask")
        ],
        outputs,
        [numpy_helper.from_array(np.asarray(x), name) for name, x in constants.items()],
    )
    network = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 14)])
    (folder / "onnx").mkdir(parents=True)
    apart = {"save_as_external_data": external, "location": "model.onnx_data", "size_threshold": 99}
    onnx.save(network, folder / "onnx/model.onnx", **apart)
    configure(folder, "modules.json", modules("Transformer", "Pooling", "Normalize"))
    configure(folder, "1_Pooling/config.json", {"pooling_mode_mean_tokens": True})
    for name in ("config_sentence_transformers.json", "sentence_bert_config.json", "README.md"):
        configure(folder, name, {})
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder
