import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hidec.models.tfidf import Tfidf

texts = st.lists(st.text("aAbé1_İ -\n", max_size=14), max_size=6)


@pytest.mark.parametrize(
    ("analyser", "sizes"), [("word", (1, 2)), ("char_wb", (3, 5)), ("char_wb", (5, 6))]
)
@given(texts)
def test_features_are_scikit_learns(analyser, sizes, texts):
    fitted, expected = Tfidf.fit(analyser, sizes, [*texts, "ab ab cd"], min_documents=1)
    found = fitted.transform([*texts, "ab ab cd", "zzzz"]).toarray()
    np.testing.assert_allclose(found[:-1], expected.toarray(), atol=1e-6)
    assert not found[-1].any()
