"""The default model, a two-stage ranker.

Candidate generators (`generators`) retrieve items, feature extractors (`features`) describe them, and a learned
`Ranker` orders them. `scorer.BlendScorer` runs these stages, and `registry` lists the components of each task.
"""
