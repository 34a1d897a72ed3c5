"""What the user sees: notices, progress, terminal text and pages."""
