// Records the models that the workers can train.
// Parameters: $trainers (maps with name and schema).
// Returns: nothing.
// May use the disk reserve.
UNWIND $trainers AS row
MERGE (trainer:Trainer {name: row.name}) SET trainer.schema = row.schema
