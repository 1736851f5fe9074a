"""What the forecaster is trained on, and the card that says how it did."""
