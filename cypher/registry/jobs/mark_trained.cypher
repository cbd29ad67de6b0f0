// Resets the count of events since the last training.
// Parameters: $catalog, $all_models (whether all models are trained; nothing changes if false).
// Returns: nothing.
MATCH (catalog:Catalog {name: $catalog}) WHERE $all_models SET catalog.events_trained = catalog.events
