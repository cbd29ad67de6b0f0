// Converts the given items that have events or citations to placeholders, and assigns them new revisions.
// Parameters: $catalog, $item_ids, $first_revision.
// Returns: item_ids (the converted items), revision (the highest one assigned, or null).
UNWIND range(0, size($item_ids) - 1) AS item_index
MATCH (item:Item {catalog: $catalog, id: $item_ids[item_index]}) WHERE (item)<-[:INTERACTED]-() OR (item)-[:CITES]-()
CALL (item) { MATCH (item)-[edge:HAS_KEYPHRASE]->() DELETE edge }
SET item = item {
  .catalog, .id, .aliases, .hidden, .ew_transitions, .ew_annotated, .ew_first_at,
  placeholder: true, ew_revision: $first_revision + item_index
}
RETURN collect(item.id) AS item_ids, max(item.ew_revision) AS revision
