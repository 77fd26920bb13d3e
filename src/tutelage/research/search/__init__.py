"""Search for a model's best settings: spaces, proposals, trials and where they run."""
