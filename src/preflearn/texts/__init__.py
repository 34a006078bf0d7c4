"""From texts to numbers, with a pretrained model. Only a call imports its runtime."""
