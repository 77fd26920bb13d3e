"""Asking a language model for guesses, over the OpenAI protocol."""
