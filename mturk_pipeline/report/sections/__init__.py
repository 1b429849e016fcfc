"""One module for each analysis in the report."""
