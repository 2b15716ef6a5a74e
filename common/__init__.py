"""What forecasting and completion both need."""
