// Creates a version's vector index. The caller substitutes the label and the property.
// Parameters: $name, $dimension.
// Returns: nothing.
// May use the disk reserve.
CREATE VECTOR INDEX $name IF NOT EXISTS FOR (node:`<label>`) ON node.`<property>`
OPTIONS {indexConfig: {
  `vector.dimensions`: $dimension, `vector.similarity_function`: 'cosine', `vector.quantization.enabled`: false
}}
