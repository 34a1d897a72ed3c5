import numpy as np
import pytest
from scipy.sparse import lil_array
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize

from engrain.classifier.features.ngrams import BUCKETS, count_ngrams, fit_idf, weigh_ngrams


def test_the_hashes_of_format_1_stay_as_they_are():
    buckets, counts = count_ngrams([("", "Héllo, 세계")])
    assert (len(buckets), int(buckets.sum()), int(counts.sum())) == (66, 3033436, 69)


def test_words_and_characters_are_each_weighed_by_sublinear_tf_idf(make):
    passages = [[("", f"{text} {text[:12]}")] for text in make.messages(12)[0]]
    counts = lil_array((len(passages), BUCKETS))
    for row, (buckets, times) in enumerate(map(count_ngrams, passages)):
        counts[row, buckets] = times
    reference = TfidfTransformer(sublinear_tf=True, norm=None).fit(counts.tocsr())
    words, characters = np.hsplit(reference.transform(counts.tocsr()).toarray(), 2)
    expected = np.hstack([normalize(words) * 0.3**0.5, normalize(characters) * 0.7**0.5])
    idf = fit_idf(passages)
    np.testing.assert_allclose(idf, reference.idf_)
    for passage, row in zip(passages, expected, strict=True):
        buckets, values = weigh_ngrams(passage, idf)
        assert values == pytest.approx(row[buckets], abs=1e-6)
