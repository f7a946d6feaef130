"""The panes and bars of the session screen. Each draws part of the `View`."""
