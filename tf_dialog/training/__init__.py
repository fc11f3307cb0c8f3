"""From dialogs to a saved model: the validation split, `fit`, resuming, and tuning."""
