"""Tags a dataset, a part for each part. `job` plans a run, and `tagger` is what its workers do."""
