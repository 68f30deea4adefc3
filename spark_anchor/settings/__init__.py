"""Every option, with its default and its range, declared once for all three interfaces."""
