"""Where the documents are that a learner no longer retains, so that a late label can bring one back."""
