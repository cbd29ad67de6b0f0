// Stores entity mentions, replacing those of the entity linker, and creates unknown items. An item whose entities
// change gets a new revision.
// Parameters: $catalog, $items ([id, [[entity id, surface forms]]]), $replace (whether to replace annotations too),
//   $is_annotation (false for the linker's output), $seq (the first of one sequence number for each item), $labels,
//   $is_placeholder and $touched (for new items).
// Returns: revision (the highest new one, or null).
UNWIND range(0, size($items) - 1) AS row_index
WITH row_index, $items[row_index][1] AS mentions, [mention IN $items[row_index][1] | mention[0]] AS entity_ids
MERGE (item:Item {catalog: $catalog, id: $items[row_index][0]})
ON CREATE SET item:$($labels), item.placeholder = $is_placeholder, item.ew_touched = $touched, item.hidden = false
WITH row_index, item, mentions, entity_ids, COUNT { (item)-[:MENTIONS]->() } AS previous_count
WHERE $is_annotation OR item.ew_annotated IS NULL
CALL (item, entity_ids) {
  MATCH (item)-[old_edge:MENTIONS]->(entity)
  WHERE ($replace OR item.ew_annotated IS NULL) AND NOT entity.id IN entity_ids
  DELETE old_edge
  RETURN count(*) AS deleted_count
}
FOREACH (mention IN mentions |
  MERGE (entity:Entity {catalog: $catalog, id: mention[0]})
  MERGE (item)-[edge:MENTIONS]->(entity)
  SET edge.surfaces = CASE WHEN mention[1] = [] THEN edge.surfaces ELSE mention[1] END)
SET item.ew_annotated = CASE WHEN $is_annotation THEN true END
WITH row_index, item, deleted_count, previous_count
WHERE deleted_count > 0 OR COUNT { (item)-[:MENTIONS]->() } <> previous_count
SET item.ew_revision = $seq + row_index
RETURN max(item.ew_revision) AS revision
