"""The models that are trained by gradient descent."""
