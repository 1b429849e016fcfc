"""Text features, classifiers and the experiments run on them."""
