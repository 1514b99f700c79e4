import json
import pickle
import pickletools

import numpy as np
import pytest
from awkward import MODELS, draw

import cvxreg


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("seed", range(4))
def test_a_pickle_names_no_class_of_ours_but_the_estimator(name, seed):
    model, X, y, weights = draw(name, "ordinary", seed)
    stored = pickle.dumps(model.fit(X, y, weights))
    words = [word for _, word, _ in pickletools.genops(stored) if isinstance(word, str)]
    assert [word for word in words if word.startswith("cvxreg")] == ["cvxreg.estimators"]
    loaded = pickle.loads(stored)
    assert np.array_equal(loaded.predict(X), model.predict(X))
    assert (loaded.certificate_, loaded.get_params()) == (model.certificate_, model.get_params())


def test_a_newer_format_is_refused(sample):
    state = cvxreg.Ridge().fit(*sample).__getstate__() | {"_cvxreg_format": 2}
    with pytest.raises(cvxreg.InputError, match=r"format 2.*Upgrade"):
        cvxreg.Ridge().__setstate__(state)


def test_the_pickles_of_the_first_release(shared, sample):
    folder = shared / "cases/stored"
    expected = json.loads((folder / "expected.json").read_text())
    for name, old in pickle.loads((folder / "estimators.pickle").read_bytes()).items():
        for model in (old, pickle.loads(pickle.dumps(old))):
            assert model.predict(expected["X"]) == pytest.approx(expected["predictions"][name], rel=1e-14)
            assert model.certificate_.primal == expected["upper_bounds"][name]
            assert sum("Fit again" in note for note in model.certificate_.notes) == 1
        assert old.set_params(warm_start=True).fit(*sample).certificate_.ok
