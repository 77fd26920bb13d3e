"""Label many texts at a part of the cost: students distilled from a model settle the clear ones."""
