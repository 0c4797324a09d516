"""The client port on confluent-kafka, which wraps librdkafka."""
