import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from core.base.codes import order_by, places_among, repeated

# Blanks at the end hash like the padding, and one very long text turns hashing off.
TEXTS = st.lists(st.text("ab é", max_size=10) | st.just("x" * 500), max_size=30)


@given(TEXTS, TEXTS)
def test_texts_are_matched_exactly(texts, known):
    places = places_among(pd.Index(texts, dtype="str"), pd.Series(known, dtype="str"))
    assert places.tolist() == [known.index(text) if text in known else -1 for text in texts]
    marked = repeated(pd.Series(texts, dtype="str"))
    assert marked.tolist() == [text in texts[:row] for row, text in enumerate(texts)]


@given(st.lists(st.integers(-3, 3) | st.integers(-(2**63), 2**63 - 1)))
def test_equal_codes_keep_their_order(codes):
    assert order_by(np.array(codes, np.int64)).tolist() == sorted(
        range(len(codes)), key=codes.__getitem__
    )
