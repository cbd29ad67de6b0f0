// Reads a version's vectors of the items in a range of revisions, in revision order.
// Parameters: $catalog, $property (the version's vector property), $after and $until (exclusive and inclusive).
// Returns: id, placeholder, vector, published (seconds).
MATCH (item:Item {catalog: $catalog}) WHERE $after < item.ew_revision <= $until
RETURN item.id AS id, coalesce(item.placeholder, false) AS placeholder, item[$property] AS vector,
  item.published_at.epochSeconds AS published
ORDER BY item.ew_revision
