"""The layers, losses and optimiser that all the networks share."""
