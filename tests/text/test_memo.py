import pytest

from hidec.text import memo


@pytest.mark.parametrize("limit", ["MOST_WORDS", "MOST_CHARACTERS"])
def test_a_memo_works_out_only_new_words_and_starts_again_when_it_is_full(limit, monkeypatch):
    def upper(words):
        asked.append("".join(words))
        return map(str.upper, words)

    monkeypatch.setattr(memo, limit, 3)
    remembered, asked = memo.Memo(upper), []
    for words in ("ab", "ba", "ac", "ad", "ab"):
        assert remembered(words) == list(words.upper())
    assert asked == ["ab", "c", "d", "ab"]
