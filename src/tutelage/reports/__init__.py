"""Results for people to read: tables, plots and self-contained pages."""
