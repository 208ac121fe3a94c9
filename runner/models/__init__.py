"""From a recipe's calls to Keras objects, with errors that point at the config."""
