from hidec.text import memo


def test_a_memo_keeps_only_so_many_words_and_no_long_ones(monkeypatch):
    monkeypatch.setattr(memo, "MOST_WORDS", 2)
    upper, words = memo.Memo(str.upper), ["a", "b", "a", "c", "d", "long" * 11]
    assert [upper[word] for word in words] == [word.upper() for word in words]
    assert list(upper) == ["c", "d"]
