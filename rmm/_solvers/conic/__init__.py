"""Solving through cvxpy: one builder, the back ends, and a file for each method."""
