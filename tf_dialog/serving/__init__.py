"""Export to a SavedModel, the embedded server, and the client."""
