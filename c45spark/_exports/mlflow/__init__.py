"""What an MLflow model carries so that it is served without c45spark."""
