"""What people need to label a running learner's documents: questions, batches, and how good the model is."""
