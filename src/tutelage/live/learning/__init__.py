"""The learner's process. Apart from the server, no amount of arithmetic can hold up a request."""
