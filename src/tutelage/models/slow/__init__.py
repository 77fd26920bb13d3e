"""The slow model: a fine-tuned encoder and a larger frozen one, blended with the fast model where that helps."""
