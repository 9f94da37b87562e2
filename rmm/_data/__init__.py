"""The one gate for arrays: their containers, units, labels and entries."""
