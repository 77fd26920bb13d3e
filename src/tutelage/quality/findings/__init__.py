"""What is in the texts: shares of the labels, by group and over time, labels that go together, and quotes."""
