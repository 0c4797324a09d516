"""The routes behind the labelling page, and the work that they start in the background."""
