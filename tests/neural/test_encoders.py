"""The contract that every encoder in ENCODERS meets."""

import numpy as np
import pytest
import torch

from hidec.core.texts import Texts
from hidec.neural.contract import check_encoder, random_context
from hidec.neural.encoders import ENCODERS
from hidec.neural.encoders.base import WordSettings
from hidec.neural.encoders.fused_gru import gru_states
from hidec.neural.encoders.textrcnn import convolve
from hidec.text.cleaning import Cleaner
from hidec.text.lexicon import Lexicon
from hidec.text.vocabulary import Vocabulary
from samples import tiny_spec

TEXTS = Texts.of(["a b c d e f g", "c", "", "g f e", "g e f"])


@pytest.fixture(params=ENCODERS)
def encoder(request):
    torch.manual_seed(0)
    kind, options = ENCODERS[request.param], tiny_spec(encoder=request.param).options["encoders"]
    vocabulary = Vocabulary(Cleaner("unicode"), list("abcdefg"))
    lexicon, chosen = Lexicon(vocabulary, torch.randn(8, 12).numpy()), options[request.param]
    chosen = kind.Options.parse(chosen)
    return kind(
        chosen, kind.new_reader(chosen, WordSettings(max_tokens=5, dropout=0), lexicon)
    ).eval()


def encode(encoder, *rows):
    return encoder(encoder.batch(encoder.tokenize(TEXTS), np.array(rows)))


@pytest.mark.slow
def test_one_state_for_each_token_up_to_the_limit(encoder):
    lengths = [5, 1, 1, 3] if encoder.needs_lexicon else [5, 3, 2, 5]  # with [CLS] and [SEP]
    assert encode(encoder, 0, 1, 2, 3).shape == (sum(lengths), encoder.width)


@pytest.mark.parametrize("name", ENCODERS)
def test_the_contract(name):
    check_encoder(ENCODERS[name], **tiny_spec(encoder=name).options["encoders"][name])


def test_word_order_matters(encoder):
    assert not torch.allclose(encode(encoder, 3).sum(0), encode(encoder, 4).sum(0), atol=1e-4)


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize("window", [1, 2, 3, 4])
def test_textrcnns_shifted_products_are_a_convolution(window):
    layer, context = torch.nn.Conv1d(5, 3, window, padding="same"), random_context([1, 6, 2], 5)
    plain = layer(context.batch.pad(context.states).mT).mT
    torch.testing.assert_close(convolve(layer, context.states, context.batch), plain)


@pytest.mark.parametrize("lengths", [[1], [7], [1, 1], [3, 9, 1]])
@pytest.mark.parametrize("layers", [1, 2])
def test_the_fused_gru_is_torchs(lengths, layers):
    torch.manual_seed(0)
    gru, context = torch.nn.GRU(5, 19, layers, batch_first=True), random_context(lengths, 5)
    x, batch, weights = (
        context.states.requires_grad_(),
        context.batch,
        torch.randn(sum(lengths), 19),
    )
    fused, plain = (
        (states, *torch.autograd.grad(states, [x, *gru.parameters()], weights))
        for states in (gru_states(gru, x, batch), batch.pack(gru(batch.pad(x))[0]))
    )
    torch.testing.assert_close(fused, plain, atol=2e-5, rtol=1e-4)
