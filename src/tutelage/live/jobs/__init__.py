"""Slow work that the server hands to other processes."""
