"""Turn unlabelled items into a trustworthy training set."""
