"""An approximate search for the labels whose vectors are nearest to a document's."""
