"""Validates training settings against the JSON Schema that the workers publish for each model."""

from typing import Any

from edgewise.errors import InvalidInput

#: Schema keyword: the values that `preset=paper` sets.
PAPER_PRESET = "x-paper-preset"
#: Schema keyword: for a setting, the combinations of other settings' values under which it has no effect.
IGNORED_WHEN = "x-ignored-when"


def validate_settings(
    model: str, schema: dict[str, Any], settings: dict[str, Any], is_requested_model: bool
) -> None:
    """Reject settings that the model lacks, that are out of range, or that it would ignore.

    Args:
        model: The model's name.
        schema: The JSON Schema of its settings.
        settings: The requested settings.
        is_requested_model: Whether the request names this model. If not, the settings apply to every model
            that uses them.

    Raises:
        InvalidInput: A setting is invalid.
    """
    from jsonschema import Draft202012Validator

    if unknown_names := sorted(settings.keys() - schema["properties"].keys()):
        hint = (
            f"Available settings: {', '.join(schema['properties'])}."
            if is_requested_model
            else "Specify the model that the setting applies to."
        )
        raise InvalidInput(f"{model} has no setting {unknown_names[0]!r}. {hint}")
    for error in Draft202012Validator(schema).iter_errors(settings):
        cause = error.context[0] if error.context else error
        raise InvalidInput(f"Invalid setting {error.path[0]!r} for {model}: {cause.message[:200]}.")
    if is_requested_model:
        _reject_ignored_settings(model, schema, settings)


def _reject_ignored_settings(model: str, schema: dict[str, Any], settings: dict[str, Any]) -> None:
    defaults = {name: field.get("default") for name, field in schema["properties"].items()}
    if settings.get("preset") == "paper":
        if schema.get(PAPER_PRESET) == {}:
            raise InvalidInput(f"{model} has no preset 'paper'. Omit the setting 'preset'.")
        defaults |= schema.get(PAPER_PRESET, {})
    effective_settings = defaults | settings
    # A value equal to the default is accepted, so that a version's full settings can be submitted again.
    changed_names = [name for name, value in settings.items() if value != defaults[name]]
    for name in changed_names:
        for condition in schema.get(IGNORED_WHEN, {}).get(name, ()):
            if condition.items() <= effective_settings.items():
                cause = " and ".join(f"{key}={value!r}" for key, value in condition.items())
                raise InvalidInput(f"The setting {name!r} of {model} has no effect with {cause}.")
