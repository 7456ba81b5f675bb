"""What the DVC stages share: the parameters, the plan made from them, and the folders."""
