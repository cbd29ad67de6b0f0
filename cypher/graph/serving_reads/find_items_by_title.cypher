// Finds the items with a title, ignoring case and a parenthesized suffix such as a year.
// Parameters: $catalog, $title, $limit.
// Returns: id.
MATCH (item:Item {catalog: $catalog})
WHERE item.id IS NOT NULL AND split(toLower(item.title), ' (')[0] = toLower($title)
RETURN item.id AS id
LIMIT $limit
