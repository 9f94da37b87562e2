"""The demo and the paper's figures, as the command line runs them."""
