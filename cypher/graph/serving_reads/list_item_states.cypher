// Reads the state of every item that has a record.
// Parameters: $catalog.
// Returns: items ([id, title, is hidden, is past its expiry time, publication or first event time in microseconds,
//   is retracted]).
MATCH (item:Item {catalog: $catalog}) WHERE item.id IS NOT NULL AND NOT coalesce(item.placeholder, false)
RETURN collect([item.id, item.title, item.hidden = true, item.expires_at <= datetime(),
  coalesce(item.published_at.epochMillis * 1000, item.ew_first_at), item.is_retracted = true]) AS items
