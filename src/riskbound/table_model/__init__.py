"""What a saved model holds, and how it is learnt, applied and stored."""
