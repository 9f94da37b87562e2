"""Solving through cvxpy: one builder, the back ends, and the three methods."""
