"""The fast model: a ridge regression per question on frozen features."""
