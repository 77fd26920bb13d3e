"""All SQL: the project database and the cache of encoder features."""
