"""The vocabulary: a problem, its sets, loss and penalty, and its solution."""
