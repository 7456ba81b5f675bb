"""Tiny Hugging Face encoders with random weights, for the shop's texts."""

import atexit
import functools
import shutil
import string
import tempfile

import torch

WORDS = [
    "noise",
    "books",
    "food",
    "fruit",
    "tools",
    "##fruit",
    "##apple",
    "##pear",
    "##other",
    "##saw",
]
SPECIAL = {f"{name}_token": f"[{name.upper()}]" for name in ("unk", "pad", "cls", "sep")}
BERT = {
    "hidden_size": 32,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "intermediate_size": 32,
}
FAMILIES = {
    "bert": BERT | {"max_position_embeddings": 64},
    "roberta": BERT | {"max_position_embeddings": 64, "pad_token_id": 1},
    "distilbert": {"dim": 32, "n_layers": 1, "n_heads": 2, "hidden_dim": 32},
    "t5": {"d_model": 32, "num_layers": 1, "num_heads": 2, "d_kv": 16, "d_ff": 32},
}


@functools.cache
def tiny_transformer(family="bert"):
    """Its folder."""
    from tokenizers import Tokenizer, models, pre_tokenizers, processors
    from transformers import AutoConfig, AutoModel, PreTrainedTokenizerFast

    symbols = string.ascii_lowercase + string.digits
    pieces = [*SPECIAL.values(), *WORDS, *symbols, *(f"##{x}" for x in symbols)]
    tokenizer = Tokenizer(models.WordPiece({x: n for n, x in enumerate(pieces)}, unk_token="[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder)
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, **SPECIAL).save_pretrained(folder)
    config = AutoConfig.for_model(family, vocab_size=len(pieces), **FAMILIES[family])
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        AutoModel.from_config(config).save_pretrained(folder)
    return folder
