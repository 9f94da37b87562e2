"""What a proposal proves on the caller's data. Imports no solver."""
