"""The model registry, fastest trainer first: a job that trains all models publishes each when it finishes."""

from edgewise_workers.trainers import bigi, blend, dkn, glory, key2vec, kge, popular, text, voprec

_MODEL_PACKAGES = (popular, kge, key2vec, voprec, bigi, dkn, glory, text, blend)

#: The `ModelSpec` of each model by its canonical name.
MODELS = {package.MODEL.name: package.MODEL for package in _MODEL_PACKAGES}
#: The same specs by canonical name and by alias.
MODELS_BY_NAME = {name: spec for spec in MODELS.values() for name in (spec.name, *spec.aliases)}
