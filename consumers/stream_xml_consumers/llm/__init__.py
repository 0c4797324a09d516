"""A language model as a source of labels."""
