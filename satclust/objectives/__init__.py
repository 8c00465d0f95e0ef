"""What makes one valid clustering better than another, and the search for the best."""
