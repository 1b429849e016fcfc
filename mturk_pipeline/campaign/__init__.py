"""The campaign file, and the tables that users bring and take away."""
