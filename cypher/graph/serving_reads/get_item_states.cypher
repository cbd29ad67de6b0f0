// Reads the catalog's watermark, the history versions of users, and the states of items that have a record or are
// hidden.
// Parameters: $catalog, $users and $ids (user and item ids), $fields (property names).
// Returns: watermark, history_versions ([user id, event count, edit marker]), items ([id, is hidden, is past its
//   expiry time, publication or first event time in microseconds, values of $fields...]).
MATCH (catalog:Catalog {name: $catalog})
RETURN [catalog.stamp, catalog.seq, catalog.oldest, catalog.newest] AS watermark, COLLECT {
  UNWIND $users AS id
  MATCH (user:User {catalog: $catalog, id: id})
  RETURN [id, COUNT { (user)-[:INTERACTED]->() }, user.ew_edited]
} AS history_versions, COLLECT {
  UNWIND $ids AS id
  MATCH (item:Item {catalog: $catalog, id: id})
  WHERE item.hidden = true OR NOT coalesce(item.placeholder, false)
  RETURN [id, item.hidden = true, item.expires_at <= datetime(),
    coalesce(item.published_at.epochMillis * 1000, item.ew_first_at)]
    + [field IN $fields | item[field]]
} AS items
