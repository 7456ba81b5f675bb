"""`hidec serve`: a `Predictor` behind HTTP."""
