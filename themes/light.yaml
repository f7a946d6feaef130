# The fields of textual.theme.Theme; the file's name is the theme's.
# Every text colour also stands out from the background in grey, which is what NO_COLOR shows.
dark: false
background: "#fcfcfa"
surface: "#f1f2f4"
panel: "#e4e7ed"
foreground: "#23283a"
primary: "#1f55c4"
secondary: "#0a6a80"
accent: "#7a3cc0"
success: "#1a7032"
warning: "#8a5600"
error: "#bd2038"
variables:
  muted: "#616880"
  frame: "#b4bacb"
  selection: "#dbe4f8"
  chart-band: "#e9f4ea"
  diff-added: "#e5f6e8"
  diff-added-word: "#b2e6bd"
  diff-removed: "#fdebec"
  diff-removed-word: "#f9c3c9"
