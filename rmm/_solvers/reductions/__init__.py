"""Smaller or better scaled problems, each with the way back."""
