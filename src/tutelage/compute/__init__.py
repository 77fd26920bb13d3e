"""Work elsewhere: one interface to this process, other local processes and a Ray cluster."""
