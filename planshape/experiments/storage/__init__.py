"""Write runs to a results folder, and read them back."""
