"""Texts as numbers: hashed n-grams, and the pooled layers of a pretrained encoder."""
