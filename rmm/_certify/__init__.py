"""A fitted model, and what is proved of its predictions: verdicts, reports and attacks."""
