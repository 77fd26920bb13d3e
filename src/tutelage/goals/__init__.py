"""Goals such as "at least 95% of the rows are right", and the tests that certify them. Texts are named by position."""
