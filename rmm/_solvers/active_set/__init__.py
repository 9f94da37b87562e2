"""The hard margin under ℓ2 radii, by pivoting."""
