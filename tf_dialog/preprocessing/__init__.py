"""What is learned from the logs before any weights are: words, types and templates."""
