"""Everything that proposes classifiers. None of it is trusted."""
