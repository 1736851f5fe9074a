from oxyloop.cli import main

main()
