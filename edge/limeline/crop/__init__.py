"""From a followed fruit to the 96×96 crops that the model sees."""
