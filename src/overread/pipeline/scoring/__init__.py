"""The one loop that puts requests to a model. It knows no benchmark."""
