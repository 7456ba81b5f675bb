"""`hidec review`: a local page on which a person accepts or corrects a model's answers."""
