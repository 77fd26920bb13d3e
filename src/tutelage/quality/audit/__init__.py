"""What the audit sample says about a project."""
