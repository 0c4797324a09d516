"""Lexical matching of documents with the labels' names and descriptions."""
