"""The steps between the inputs and the outputs of a frame action."""
