"""VOPRec at serving time: paper embeddings, and the encoding of papers that arrive after training."""
