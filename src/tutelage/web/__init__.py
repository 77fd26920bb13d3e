"""The two servers, and what they share."""
