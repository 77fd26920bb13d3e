"""The routes of `tutelage serve`."""
