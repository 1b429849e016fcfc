"""The pipeline's tables and the queries on them."""
