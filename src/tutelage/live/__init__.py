"""Live labelling: the learner and the encoder run in the background, so that no request waits for them."""
