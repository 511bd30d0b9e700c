"""One module for each page. A page reads marts, and works out no interval of its own."""
