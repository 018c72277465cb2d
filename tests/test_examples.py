"""The examples, and every Python snippet of the manual."""

import re
import runpy
import sys

import numpy as np
import pytest
from matplotlib import pyplot
from sklearn.datasets import load_digits

from .support import ROOT, python


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    def run(name, *arguments):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")
        return capsys.readouterr().out

    yield run
    pyplot.close("all")


def accuracies(out):
    return [float(value) for value in re.findall(r"[aA]ccuracy ([\d.]+)", out)]


def test_iris(run):
    assert "1516 updates" in run("iris")


def test_boundaries(run, tmp_path):
    assert min(accuracies(run("boundaries"))) > 0.97
    assert pyplot.imread(tmp_path / "boundaries.png").std() > 0


def test_digits(run):
    found = accuracies(run("mnist"))
    assert found[0] == found[1] > 0.98
    assert found[2] == found[3] > 0.85


def test_mnist_from_files_and_from_openml(run, tmp_path, monkeypatch):
    X, y = load_digits(return_X_y=True)
    X = np.pad(X * 15, ((0, 0), (0, 720)))
    table = np.c_[y, X]
    np.savetxt(
        tmp_path / "train.csv",
        table[:600],
        "%d",
        ",",
        "\r\n",
        "label" + ",pixel" * 784,
        comments="",
        encoding="utf-8-sig",
    )
    np.savetxt(tmp_path / "test.csv", table[600:800], "%d", ",")
    out = run("mnist", "train.csv", "test.csv")
    assert "600 training rows" in out
    assert min(accuracies(out)) > 0.7
    np.savetxt(tmp_path / "test.csv", table[:5], "%d", ";")
    with pytest.raises(SystemExit, match="test.csv.*commas"):
        run("mnist", "train.csv", "test.csv")
    np.savetxt(tmp_path / "test.csv", np.c_[X, y][:50], "%d", ",")
    with pytest.raises(SystemExit, match="cannot be the label"):
        run("mnist", "train.csv", "test.csv")
    rows = np.arange(60_010) % len(y)
    monkeypatch.setattr(
        "sklearn.datasets.fetch_openml", lambda *_, **__: (X[rows, :64], y[rows].astype(str))
    )
    example = runpy.run_path(str(ROOT / "examples" / "mnist.py"))
    _, train, test = example["digits"](type("Arguments", (), {"csv": [], "download": True}))
    assert (len(train[1]), test[1].tolist(), train[0].max()) == (
        60_000,
        y[rows[-10:]].tolist(),
        240 / 255,
    )


def test_text(run):
    assert accuracies(run("text"))[0] > 0.9


def test_wide(run):
    assert "[0 1 2 3 4]" in run("wide")


def test_explain(run):
    assert re.search(r"housing=rent +0\.[4-8]", run("explain"))


def test_explain_names_a_stray_label(run, tmp_path):
    (tmp_path / "loans.csv").write_text("age,paid\n20,yes\n30,no\n40,Yes\n")
    with pytest.raises(SystemExit, match="'paid', must have two labels.*'Yes'"):
        run("explain", "loans.csv")


def test_cluster():
    assert re.search(r"tenure +-0\.(29|30)", python("", "examples/cluster.py", "--rows", 20_000))


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))], ids=lambda page: page.name
)
def test_the_manual(page, tmp_path, monkeypatch):
    text, names = page.read_text(encoding="utf-8"), {}
    monkeypatch.chdir(tmp_path)
    for snippet in re.findall(r"```python\n(.*?)```", text, re.S):
        exec(snippet, names)
    pyplot.close("all")
    links = re.findall(r"\]\(([^):#]+)[#)]", text)
    assert [link for link in links if not (page.parent / link).exists()] == []
