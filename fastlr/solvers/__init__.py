"""Solvers. They see an objective or rows, never X."""
