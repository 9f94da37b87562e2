"""The search for rules, by column generation. It is a heuristic, and no proof rests on it."""
