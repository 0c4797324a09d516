"""Sparse linear models for very many labels, after DiSMEC (Babbar and Schölkopf, 2017)."""
