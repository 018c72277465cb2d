"""The scikit-learn estimators: check, encode labels, call a solver, store."""
