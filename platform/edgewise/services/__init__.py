"""Use cases that the CLI, the API and the workers share."""
