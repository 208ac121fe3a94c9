"""A YAML file, read into frozen, validated values."""
