"""Laws of counts and categories, and products of densities."""
