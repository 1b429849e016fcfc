"""The quality report: its figures, plots and page."""
