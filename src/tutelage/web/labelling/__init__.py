"""The labelling page and its routes."""
