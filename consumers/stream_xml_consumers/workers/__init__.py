"""Runs heavy work elsewhere: in a process of its own, on local processes, or on a Dask cluster."""
