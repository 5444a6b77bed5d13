"""The settings of a model, and their presets."""
