// Lists the items of a catalog as parallel lists.
// Parameters: $catalog.
// Returns: ids, placeholders (booleans), dates (publication times in seconds, or 0), years (or 0).
MATCH (item:Item {catalog: $catalog}) WHERE item.id IS NOT NULL
RETURN collect(item.id) AS ids, collect(coalesce(item.placeholder, false)) AS placeholders,
  collect(coalesce(item.published_at.epochSeconds, 0)) AS dates,
  collect(CASE WHEN 1000 <= item.year <= 3000 THEN toInteger(item.year) ELSE 0 END) AS years
