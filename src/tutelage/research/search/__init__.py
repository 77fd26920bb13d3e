"""Search for a model's best settings: spaces, proposals and trials."""
