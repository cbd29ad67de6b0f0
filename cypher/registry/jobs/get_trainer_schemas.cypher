// Reads the models that the workers can train.
// Parameters: none.
// Returns: name, schema (the JSON Schema of the settings).
MATCH (trainer:Trainer) RETURN trainer.name AS name, trainer.schema AS schema ORDER BY name
