"""What people see of a report: the terminal, the page and plots."""
