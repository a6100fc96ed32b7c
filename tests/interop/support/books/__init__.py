"""A Django app with invoices, an export that must be polled, and a large report."""
