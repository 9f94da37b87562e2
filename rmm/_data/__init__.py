"""The one gate for input, and X as rows in memory or on Dask."""
