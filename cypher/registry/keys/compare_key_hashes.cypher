// Checks whether two keys have the same secret.
// Parameters: $first_id, $second_id.
// Returns: id, or no row if they differ.
MATCH (first:Key {id: $first_id})
MATCH (second:Key {id: $second_id}) WHERE second.hash = first.hash
RETURN first.id AS id
