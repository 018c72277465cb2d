"""Sparse text: a cross-validated lasso picks the words that tell two kinds of document apart.

With no arguments it tells the docstrings of scipy.stats from those of scipy.linalg.
"""

import argparse

import numpy as np
from scipy import linalg, stats
from sklearn.datasets import load_files
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import train_test_split

from fastlr import LogisticRegressionCV

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", nargs="?", help="holds a folder of UTF-8 text files for each class")
if folder := parser.parse_args().folder:
    files = load_files(folder, encoding="utf-8-sig")
    texts, labels = files.data, np.array(files.target_names)[files.target]
else:
    documents = [
        (getattr(module, name).__doc__ or "", module.__name__)
        for module in (linalg, stats)
        for name in module.__all__
    ]
    texts, labels = zip(*documents, strict=True)

train, test, y_train, y_test = train_test_split(texts, labels, random_state=0, stratify=labels)
words = TfidfVectorizer(stop_words="english")
X = words.fit_transform(train)
model = LogisticRegressionCV(Cs=np.logspace(-1, 3, 9), l1_ratios=[1.0], rule="1se").fit(X, y_train)

print(f"{X.shape[0]:,} documents, {X.shape[1]:,} words")
print(f"C = {model.C_:.3g} keeps {np.count_nonzero(model.coef_.any(axis=0))} words")
print(f"Test accuracy {model.score(words.transform(test), y_test):.3f}")
rows = model.coef_ if len(model.coef_) > 1 else [-model.coef_[0], model.coef_[0]]
for label, coef in zip(model.classes_, rows, strict=True):
    top = [j for j in np.argsort(-coef)[:8] if coef[j] > 0]
    print(f"{label}: {', '.join(words.get_feature_names_out()[top])}")
