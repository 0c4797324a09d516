"""The client port on kafka-python, which needs no compiled code."""
