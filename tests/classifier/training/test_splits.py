import numpy as np

from engrain.classifier.training.splits import hold_out_fifth


def test_a_fifth_of_each_stratum_is_held_out_and_spared_questions_go_last():
    rng = np.random.default_rng(0)
    strata = rng.permutation(np.repeat([0, 1, 2, 3, 4], [1, 2, 3, 20, 10]))
    is_spared = (strata == 4) | ((strata == 3) & (np.cumsum(strata == 3) > 4))
    is_held = hold_out_fifth(strata, is_spared, rng)
    assert np.bincount(strata[is_held]).tolist() == [0, 0, 1, 4, 2]
    assert strata[is_held & is_spared].tolist() == [4, 4]
