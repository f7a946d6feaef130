# The fields of textual.theme.Theme; the file's name is the theme's.
# Every text colour also stands out from the background in grey, which is what NO_COLOR shows.
dark: true
background: "#14161f"
surface: "#1c1f2b"
panel: "#262a3a"
foreground: "#d5daf0"
primary: "#82aaff"
secondary: "#7fd8ea"
accent: "#c9a2ff"
success: "#98d982"
warning: "#f2c572"
error: "#ff8c9c"
variables:
  muted: "#8b93b5"
  frame: "#444b6a"
  selection: "#2e3553"
  chart-band: "#1b2a27"
  diff-added: "#182a22"
  diff-added-word: "#27523a"
  diff-removed: "#2f1b25"
  diff-removed-word: "#63293a"
