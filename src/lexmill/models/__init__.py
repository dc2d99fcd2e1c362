"""The trainers, one package per model type, and the code that they share."""
