"""From a user's labelled rows to a model folder: recipes, fitting, and `Classifier`."""
