"""The JSON API of `hidec serve`: a `Predictor` behind HTTP."""
