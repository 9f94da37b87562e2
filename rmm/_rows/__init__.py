"""X as rows, in memory or on Dask."""
