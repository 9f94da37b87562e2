"""The names that ``method=`` takes. Importing them loads no solver."""

ALGORITHMS = ("active_set", "interior_point", "newton", "augmented_lagrangian", "coordinate_ascent")
CONIC_METHODS = ("socp", "fixed_norm", "bisection")
METHODS = ("auto", "native", *ALGORITHMS, *CONIC_METHODS)
