"""Last resorts, for an answer that every solver has left short of its proof."""
