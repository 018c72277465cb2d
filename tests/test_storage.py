import datetime
import json
import pickle
import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import KFold

import fastlr
from fastlr import GDClassifier, LogisticRegression, LogisticRegressionCV

from .support import ROOT, make


def frame(classes=2):
    X, y = make(200, 3, classes)
    table = pd.DataFrame({"é": X[:, 0], "band": pd.cut(X[:, 1], [-9, 0, 9]), "o": X[:, 2]})
    days = pd.Categorical([datetime.date(2020, 1, 1 + i % 3) for i in range(200)])
    return table.assign(city=list("abcd") * 50, day=days), np.array(["x", "y", "z"], object)[y]


@pytest.mark.parametrize(
    ("model", "classes", "arguments"),
    [
        (GDClassifier(), 2, {}),
        (GDClassifier(multi_class="ovo"), 3, {}),
        (LogisticRegression(C=np.inf, firth=True), 2, {"offset": "o"}),
        (LogisticRegression(class_weight={"x": np.float32(2)}, bounds={"é": (0, None)}), 3, {}),
        (LogisticRegressionCV(Cs=np.array([0.1, 1]), use_legacy_attributes=True), 3, {}),
    ],
)
def test_all_fitted_state_comes_back(tmp_path, model, classes, arguments):
    X, y = frame(classes)
    fastlr.save(model.fit(X, y, **arguments), tmp_path / "model")
    loaded = fastlr.load(tmp_path / "model")
    assert type(loaded) is type(model)
    assert_equal(vars(loaded), vars(model))
    assert {name: type(value) for name, value in vars(loaded).items()} == {
        name: type(value) for name, value in vars(model).items()
    }
    assert_array_equal(loaded.decision_function(X), model.decision_function(X))


@pytest.mark.parametrize("name", ["GDClassifier", "LogisticRegression", "LogisticRegressionCV"])
def test_files_of_version_1(name):
    folder = ROOT / "tests" / "fixtures"
    model, expected = (
        fastlr.load(folder / f"{name}-v1.fastlr"),
        json.loads((folder / "v1.json").read_text()),
    )
    X = pd.DataFrame(expected["X"])
    assert_allclose(model.predict_proba(X), expected[name], rtol=1e-12)
    if name == "LogisticRegression":
        assert_allclose(model.summary(X, expected["y"]).std_err, expected["std_err"], rtol=1e-9)


def test_a_parameter_that_cannot_be_stored_is_named(tmp_path):
    X, y = make()
    model = LogisticRegressionCV(Cs=2, cv=KFold(2), scoring=lambda *_: 1.0).fit(X, y)
    with pytest.warns(UserWarning, match=r"cv \(a KFold\), scoring \(a function\)"):
        fastlr.save(model, tmp_path / "model")
    assert_array_equal(fastlr.load(tmp_path / "model").predict_proba(X), model.predict_proba(X))


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    path, model = tmp_path / "model", LogisticRegression().fit(*make())
    path.write_text("old")
    with pytest.raises(NotFittedError):
        fastlr.save(LogisticRegression(), path)

    def full_disk(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        fastlr.save(model, path)
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("model", "old")]


def test_damage_is_noticed_or_harmless(tmp_path):
    (X, y), path = make(), tmp_path / "model"
    model = LogisticRegression().fit(X, y)
    fastlr.save(model, path)
    whole, refused = path.read_bytes(), 0
    flips = [whole[:i] + bytes([whole[i] ^ 4]) + whole[i + 1 :] for i in range(0, len(whole), 7)]
    for damaged in [b"", whole[:-30], pickle.dumps(model), *flips]:
        path.write_bytes(damaged)
        try:
            assert_equal(vars(fastlr.load(path)), vars(model))
        except ValueError as error:
            refused += "damaged" in str(error)
    assert refused > len(flips) / 2


def test_a_newer_file_asks_for_an_upgrade(tmp_path):
    with zipfile.ZipFile(tmp_path / "model", "w") as archive:
        archive.writestr("model.json", json.dumps({"format": "fastlr", "version": 2}))
    with pytest.raises(ValueError, match="newer.*Upgrade"):
        fastlr.load(tmp_path / "model")
