"""Write the current stored forms, and read and upgrade older ones. Only this knows of those."""
