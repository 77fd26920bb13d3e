"""Groups of texts that are alike, found without any label."""
