"""Converting the options.json of a run that an earlier release began."""

from typing import Any


def upgrade_record(record: dict[str, Any]) -> dict[str, Any]:
    options, recipe = dict(record["options"]), dict(record["recipe"])
    if "gpu_mode" in options:  # up to 0.5.0
        options["mode"] = options.pop("gpu_mode")
    chapter = options.get("job", "").partition(" ")[0]
    if chapter == "charlm":
        options.setdefault("items", False)  # up to 0.3.0, no text was read as a list
    if chapter == "arith" and "repeats" not in recipe:  # up to 0.5.0
        recipe |= _arithmetic_settings_of_0_5(options)
    if "published" in recipe:
        recipe |= _recipe_changes_since_0_3(chapter, recipe)
    return record | {"options": options, "recipe": recipe}


def _arithmetic_settings_of_0_5(options: dict[str, Any]) -> dict[str, Any]:
    """These followed from the options, and were not recorded."""
    task = "sqrt-work" if options.get("show_work") else options.get("task") or "add"
    has_repeats = not (options.get("data") or options.get("preset"))
    return {
        "layers": options.get("layers") or (2 if options.get("transformer") else 1),
        "repeats": {"add": [1, 1, 10, 2], "sqrt-work": [4, 4, 4, 2]}.get(task, []) * has_repeats,
    }


def _recipe_changes_since_0_3(chapter: str, recipe: dict[str, Any]) -> dict[str, Any]:
    """One field, "published", stood for all the settings of a published set-up."""
    is_published = recipe["published"]
    if chapter == "arith":
        optimizer = "Adam" if is_published else "SOAP" if recipe.get("soap") else "AdamW"
        return {"optimizer": optimizer, "constant_lr": is_published}
    if chapter == "translate":
        return {"optimizer": "Adam", "as_in_keras": True} if is_published else {}
    changes: dict[str, Any] = {"optimizer": "SGD", "layer_norm": False} if is_published else {}
    if recipe.get("recurrent_dropout") is None:
        changes["recurrent_dropout"] = recipe["recurrent_share"] * recipe["dropout"]
    return changes
