"""The parts of the screen. Each draws the view, and asks the app for anything more."""
