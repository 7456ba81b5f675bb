"""A tiny sentence encoder in ONNX. It knows what the words of MEANINGS mean, and no others."""

import numpy as np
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


def tiny_encoder(folder, positions=512):
    """Like a real one, it fails on more tokens than it has positions."""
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
    graph = helper.make_graph(
        nodes,
        "tiny",
        [
            helper.make_tensor_value_info(x, TensorProto.INT64, [None, None])
            for x in ("input_ids", "attention_mask")
        ],
        [helper.make_tensor_value_info("states", TensorProto.FLOAT, [None, None, None])],
        [numpy_helper.from_array(np.asarray(x), name) for name, x in constants.items()],
    )
    network = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 14)])
    (folder / "onnx").mkdir(parents=True)
    (folder / "onnx/model.onnx").write_bytes(network.SerializeToString())
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder
