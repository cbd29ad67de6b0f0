"""Per-process caches. Each validates its entries against the catalog's watermark before returning them."""
