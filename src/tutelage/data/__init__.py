"""From users' files to texts and answers."""
