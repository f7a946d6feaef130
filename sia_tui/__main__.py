from sia_tui.cli import main

main()
