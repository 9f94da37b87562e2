"""How large the sets may grow before the RM classifier ceases to exist."""
