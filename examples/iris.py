"""Iris with the textbook's class: two species on two columns, then all three."""

from sklearn.datasets import load_iris

from fastlr import GDClassifier as Logistic_Regression
from fastlr import LogisticRegression

X, y = load_iris(return_X_y=True)
two = y < 2

model = Logistic_Regression().fit(X[two, :2], y[two])
print(f"Two species: {model.n_iter_} updates, theta = {model._theta.round(5)}")
print(f"  accuracy {model.score(X[two, :2], y[two]):.2f}")
print(f"  P(versicolor) of the first three rows: {model.predict_probability(X[:3, :2]).round(3)}")

for name, model in {
    "descent, one-vs-rest": Logistic_Regression(),
    "descent, one-vs-one": Logistic_Regression(multi_class="ovo"),
    "the multinomial optimum": LogisticRegression(),
}.items():
    print(f"Three species, {name}: accuracy {model.fit(X, y).score(X, y):.2f}")
